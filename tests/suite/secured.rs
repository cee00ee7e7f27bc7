//! TLS and SASL against a real broker, set up with the properties that Spring users have.

use std::path::Path;
use std::process::Command;

use ferroflow_tests::{Kafka, Process, binary, repository, texts, unique};

use crate::support::assert_mentions;

const SECRET: &str = "hunter2-s3cret";
const CONFIGURATION: &str = "spring.cloud.stream.kafka.binder.configuration";

/// Makes a CA, a broker's and a client's keys, and a stranger's CA, in each of Java's forms.
fn make_stores(folder: &Path) {
    let script = format!(
        r#"set -e
        key="-newkey rsa:2048 -days 2"
        for ca in ca stranger; do openssl req -x509 $key -nodes -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
        for who in broker client; do
          openssl req -x509 $key -passout pass:{SECRET} -subj /CN=$who -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout $who.key -out $who.pem
          openssl pkcs12 -export -inkey $who.key -passin pass:{SECRET} -in $who.pem -passout pass:{SECRET} -out $who.p12
        done
        cat client.key client.pem > client-bundle.pem
        for type in jks pkcs12; do keytool -importcert -noprompt -file ca.pem -storetype $type -keystore trust.$type -storepass {SECRET}; done
        keytool -importkeystore -noprompt -srckeystore client.p12 -srcstorepass {SECRET} -deststoretype jks -destkeystore client.jks -deststorepass {SECRET}"#
    );
    let made = Command::new("bash").args(["-c", &script]).current_dir(folder).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
}

#[test]
fn tls_mutual_tls_plain_and_scram_work_and_failures_name_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    make_stores(folder.path());
    let file = |name: &str| folder.path().join(name).display().to_string();
    let listeners = ["TLS", "MUTUAL", "SASL"]
        .map(|name| (name, std::net::TcpListener::bind("127.0.0.1:0").unwrap()));
    let [tls, mutual, sasl] =
        listeners.map(|(name, socket)| (name, socket.local_addr().unwrap().to_string()));
    let login = |module: &str, user: &str, password: &str| {
        format!(
            r#"org.apache.kafka.common.security.{module} required username="{user}" password="{password}";"#
        )
    };
    let settings = [
        format!("extra.listeners={}", [&tls, &mutual, &sasl].map(|(name, address)| format!("{name}://{address}")).join(",")),
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL".into(),
        format!("ssl.keystore.location={}", file("broker.p12")),
        format!("ssl.keystore.password={SECRET}"),
        format!("ssl.truststore.location={}", file("trust.jks")),
        "listener.name.mutual.ssl.client.auth=required".into(),
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512".into(),
        format!(r#"listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_app="{SECRET}";"#),
        "listener.name.sasl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;".into(),
        format!("extra.scram=SCRAM-SHA-512=[name=app,password={SECRET}]"),
    ];
    let kafka = Kafka::private("secured", &Vec::from_iter(settings.iter().map(String::as_str)));

    // A keyed stream, so that each kind of client connects.
    let run = |address: &str, properties: &[String]| {
        let topic = unique("secured");
        let mut command = Command::new(binary("ferroflow"));
        command.args([
            "run",
            &format!(
                "gdelt --replay={} | splitter | dedup > :{topic}",
                repository("examples/news").display()
            ),
        ]);
        command.args(["--brokers", address, "--logging.level.root=debug"]).args(properties);
        let finished = Process::spawn(&mut command).wait();
        let output = finished.stdout + &finished.stderr;
        assert!(!output.contains("hunter2") && !output.contains("PRIVATE KEY"), "{output}");
        match finished.code {
            Some(0) => Ok(texts(&kafka.read(&topic)).len()),
            _ => Err(output.lines().last().unwrap().to_owned()),
        }
    };
    let java = |pairs: &[(&str, &str)]| {
        Vec::from_iter(
            pairs.iter().map(|(name, value)| format!("--{CONFIGURATION}.{name}={value}")),
        )
    };
    let secure = |protocol, trust, rest: &[(&str, &str)]| {
        java(
            &[
                &[
                    ("security.protocol", protocol),
                    ("ssl.truststore.location", &*file(trust)),
                    ("ssl.truststore.password", SECRET),
                ],
                rest,
            ]
            .concat(),
        )
    };
    let client = |store| {
        secure(
            "SSL",
            "trust.jks",
            &[("ssl.keystore.location", &file(store)), ("ssl.keystore.password", SECRET)],
        )
    };
    let signed_in = |mechanism, module, password| {
        secure(
            "SASL_SSL",
            "trust.pkcs12",
            &[("sasl.mechanism", mechanism), ("sasl.jaas.config", &login(module, "app", password))],
        )
    };
    let joined = |name| std::fs::read_to_string(file(name)).unwrap().replace('\n', " ");
    let boot = [
        "--spring.kafka.security.protocol=SSL".into(),
        format!("--spring.kafka.ssl.trust-store-location=file:{}", file("trust.jks")),
        format!("--spring.kafka.ssl.key-store-key={}", joined("client.key")),
        format!("--spring.kafka.ssl.key-password={SECRET}"),
        format!("--spring.kafka.ssl.key-store-certificate-chain={}", joined("client.pem")),
    ];
    let tree = folder.path().join("tree");
    std::fs::create_dir(&tree).unwrap();
    for (name, value) in [
        ("login-module", "org.apache.kafka.common.security.plain.PlainLoginModule"),
        ("options.username", "app"),
        ("options.password", SECRET),
    ] {
        std::fs::write(
            tree.join(format!("spring.cloud.stream.kafka.binder.jaas.{name}")),
            format!("{value}\n"),
        )
        .unwrap();
    }
    let from_tree = [
        secure("SASL_SSL", "ca.pem", &[]),
        vec![format!("--spring.config.import=configtree:{}/", tree.display())],
    ]
    .concat();
    let by_name = tls.1.replace("127.0.0.1", "localhost");

    for (address, properties) in [
        (&tls.1, secure("SSL", "ca.pem", &[])),
        (&by_name, secure("SSL", "ca.pem", &[("ssl.endpoint.identification.algorithm", "")])),
        (&mutual.1, client("client.jks")),
        (&mutual.1, client("client.p12")),
        (&mutual.1, client("client-bundle.pem")),
        (&mutual.1, boot.into()),
        (&sasl.1, signed_in("PLAIN", "plain.PlainLoginModule", SECRET)),
        (&sasl.1, signed_in("SCRAM-SHA-512", "scram.ScramLoginModule", SECRET)),
        (&sasl.1, from_tree),
    ] {
        assert_eq!(run(address, &properties), Ok(5), "{properties:?}");
    }
    let wrong_store_password = java(&[
        ("security.protocol", "SSL"),
        ("ssl.truststore.location", &file("trust.jks")),
        ("ssl.truststore.password", "hunter2"),
    ]);
    for (address, properties, cause) in [
        (
            &sasl.1,
            signed_in("PLAIN", "plain.PlainLoginModule", "hunter2-wrong"),
            "user name and password",
        ),
        (
            &sasl.1,
            signed_in("SCRAM-SHA-512", "scram.ScramLoginModule", "hunter2-wrong"),
            "user name and password",
        ),
        (&tls.1, secure("SSL", "stranger.pem", &[]), "not trusted"),
        (&by_name, secure("SSL", "ca.pem", &[]), "not for the host name \"localhost\""),
        (&mutual.1, secure("SSL", "ca.pem", &[]), "needs one"),
        (&tls.1, wrong_store_password, "the password is wrong"),
    ] {
        assert_mentions(&run(address, &properties).unwrap_err(), &[cause]);
    }
}
