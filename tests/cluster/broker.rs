//! A broker that pods can reach, in plain text or with TLS and a password.

use std::sync::LazyLock;

use ferroflow_tests::helm::{run, tool};
use ferroflow_tests::{Kafka, repository};

pub const LOGIN: &str = r#"org.apache.kafka.common.security.plain.PlainLoginModule required username="app" password="app-secret";"#;

pub struct Broker {
    pub kafka: Kafka,
    pub plain: String,
    pub secure: String,
    pub certificate: String,
}

/// Where pods reach this process.
pub fn node_ip() -> String {
    std::env::var("NODE_IP").expect("run these tests with scripts/test-cluster")
}

/// The cluster has a network of its own, so every port is free.
pub static BROKER: LazyLock<Broker> = LazyLock::new(|| {
    let ip = node_ip();
    let keys = repository("target/cluster/broker.p12");
    std::fs::remove_file(&keys).ok();
    let keytool = |args: &str| {
        let mut command = tool("keytool");
        command.args(args.split(' ')).args(["-storepass", "keystore", "-keystore"]).arg(&keys);
        run(&mut command, "").success()
    };
    keytool(&format!("-genkeypair -keyalg RSA -dname CN=broker -ext SAN=ip:{ip}"));
    let (plain, secure) = (format!("{ip}:9093"), format!("{ip}:9094"));
    let listeners = format!("PLAINTEXT://127.0.0.1:9092,PODS://{plain},SECURE://{secure}");
    let settings = [
        &format!("listeners={listeners},CONTROLLER://127.0.0.1:9095"),
        "controller.quorum.voters=1@127.0.0.1:9095",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,PODS:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms=PLAIN",
        r#"listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_app="app-secret";"#,
        &format!("ssl.keystore.location={}", keys.display()),
        "ssl.keystore.password=keystore",
    ];
    let certificate = keytool("-exportcert -rfc");
    Broker { kafka: Kafka::private("cluster", &settings), plain, secure, certificate }
});
