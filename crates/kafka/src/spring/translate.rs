//! From the Java client's settings to librdkafka's. No message here holds a value, which may
//! be a secret.

use std::collections::BTreeMap;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

use super::survey::{Survey, unsupported};
use super::{jaas, stores};
use crate::{Error, Result};

pub type Settings = BTreeMap<String, String>;

const RENAMED: [(&str, &str); 6] = [
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
    ("metadata.max.age.ms", "topic.metadata.refresh.interval.ms"),
    ("request.timeout.ms", "socket.timeout.ms"),
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    ("compression.codec", "compression.type"),
];

/// librdkafka knows these, but they would undo what the engine arranges, or mean something else.
const OVERRULED: [&str; 12] = [
    "allow.auto.create.topics",
    "delivery.report.only.error",
    "delivery.timeout.ms",
    "group.id",
    "group.instance.id",
    "max.in.flight.requests.per.connection",
    "max.poll.records",
    "message.send.max.retries",
    "message.timeout.ms",
    "request.required.acks",
    "retries",
    "transactional.id",
];

pub fn is_about_security(name: &str) -> bool {
    ["ssl.", "sasl.", "security.", "enable.ssl."].iter().any(|start| name.starts_with(start))
}

/// Settings under librdkafka's own names pass as they are.
pub fn translate(mut java: Settings, survey: &mut Survey<'_>) -> Result<Settings> {
    let protocol = java
        .get("security.protocol")
        .map_or("PLAINTEXT".into(), |protocol| protocol.trim().to_uppercase());
    for (part, is_used) in
        [("ssl.", protocol.ends_with("SSL")), ("sasl.", protocol.starts_with("SASL"))]
    {
        for (name, _) in java.extract_if(.., |name, _| !is_used && name.starts_with(part)) {
            survey.note(format!(
                "Kafka setting {name:?} is ignored, as in Java: security.protocol is {protocol}"
            ));
        }
    }
    let mut native = Settings::new();
    if protocol.ends_with("SSL") {
        stores::convert(&mut java, &mut native)?;
    }
    if protocol.starts_with("SASL") {
        jaas::convert(&mut java, &mut native)?;
    }
    for (java_name, value) in java {
        let Some(value) = convert_value(&java_name, value)? else { continue };
        let name =
            RENAMED.iter().find(|(old, _)| *old == java_name).map_or(&*java_name, |(_, new)| new);
        match ClientConfig::new().set(name, &value).create_native_config() {
            _ if OVERRULED.contains(&name) => {
                survey.note(format!("Kafka setting {name:?} is ignored"))
            }
            Ok(_) => _ = native.insert(name.into(), value),
            Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..))
                if !is_about_security(name) =>
            {
                survey.note(format!("Kafka setting {name:?} is ignored"));
            }
            Err(KafkaError::ClientConfig(_, reason, ..)) if !is_about_security(name) => {
                return Err(Error::Fatal(format!("Kafka setting {java_name:?}: {reason}")));
            }
            Err(_) => return Err(unsupported(name, "this security setting, or this value of it")),
        }
    }
    Ok(native)
}

/// `None` for a setting that asks for what happens anyway.
fn convert_value(name: &str, value: String) -> Result<Option<String>> {
    let has = |part: &str| value.to_lowercase().contains(part);
    Ok(match name {
        "bootstrap.servers" | "metadata.broker.list" => {
            return Err(unsupported(name, "brokers apart from the binder's `brokers`"));
        }
        "partitioner.class" | "partitioner.ignore.keys"
            if !has("false") && !has("defaultpartitioner") =>
        {
            return Err(unsupported(name, "another partitioner than Java's default"));
        }
        _ if name.ends_with("serializer") && !has(".bytearray") && !has(".string") => {
            return Err(unsupported(name, "a serializer other than of bytes or text"));
        }
        _ if name.ends_with("serializer") || name.starts_with("partitioner.") => None,
        "partition.assignment.strategy" => match ["range", "roundrobin"]
            .into_iter()
            .find(|assignor| has(assignor))
        {
            None => {
                return Err(unsupported(name, "a group without the range or round-robin assignor"));
            }
            assignor => assignor.map(String::from),
        },
        "ssl.endpoint.identification.algorithm" if value.trim().is_empty() => Some("none".into()),
        // OpenSSL takes TLS 1.2 and later, as Java does with any `ssl.protocol`.
        "ssl.protocol" => None,
        "ssl.enabled.protocols" if has("tlsv1.2") => None,
        "ssl.cipher.suites" if value.contains("TLS_") => {
            return Err(unsupported(name, "Java's names of cipher suites"));
        }
        "send.buffer.bytes" | "receive.buffer.bytes" if value.trim() == "-1" => None,
        _ => Some(value),
    })
}
