//! The librdkafka settings of each kind of client: Ferroflow's defaults, then the user's, then
//! those that its guarantees rest on.

use std::collections::BTreeMap;

use ferroflow_properties::Properties;
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use crate::{Error, Result};

type Pairs = &'static [(&'static str, &'static str)];

const COMMON_DEFAULTS: Pairs = &[
    ("reconnect.backoff.max.ms", "1000"),
    ("retry.backoff.ms", "10"),
    // Partitions that are added to a topic are noticed this soon.
    ("topic.metadata.refresh.interval.ms", "30000"),
    ("socket.keepalive.enable", "true"),
    ("enable.metrics.push", "false"),
    ("log.connection.close", "false"),
];

const CONSUMER_DEFAULTS: Pairs = &[
    // All apps of a stream share a group, so all wait this long for one that has died.
    ("session.timeout.ms", "10000"),
    ("heartbeat.interval.ms", "1000"),
    // A small prefetch bounds memory. It is refilled at once, not after librdkafka's second.
    ("queued.max.messages.kbytes", "4096"),
    ("queued.min.messages", "20000"),
    ("fetch.max.bytes", "2097152"),
    ("fetch.queue.backoff.ms", "2"),
    ("fetch.wait.max.ms", "100"),
];

const CONSUMER_FIXED: Pairs = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("isolation.level", "read_committed"),
    // Only for offsets that have fallen off the log: a new group's start is chosen explicitly.
    ("auto.offset.reset", "earliest"),
    // What Java members of the same group speak.
    ("group.protocol", "classic"),
    ("partition.assignment.strategy", "range"),
];

const PRODUCER_DEFAULTS: Pairs = &[
    // Java's hash, so that a key has one partition whoever writes it.
    ("partitioner", "murmur2_random"),
    ("queue.buffering.max.messages", "20000"),
];

const PRODUCER_FIXED: Pairs = &[("enable.idempotence", "true"), ("acks", "all")];

/// Settings that have a binding property or follow from the stream.
const DERIVED: [&str; 4] =
    ["bootstrap.servers", "metadata.broker.list", "group.id", "transactional.id"];

/// The user's client settings, under librdkafka's names.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    common: BTreeMap<String, String>,
    consumer: BTreeMap<String, String>,
    producer: BTreeMap<String, String>,
}

impl Settings {
    pub fn read(properties: &Properties) -> Result<Self> {
        refuse_security(properties)?;
        let merged = |prefixes: &[&str]| -> Result<_> {
            let mut settings = BTreeMap::new();
            for prefix in prefixes {
                for (name, value) in properties.map(prefix)? {
                    check(prefix, &name, &value)?;
                    settings.insert(name, value);
                }
            }
            Ok(settings)
        };
        let mut producer = merged(&[
            "spring.kafka.producer.properties",
            "spring.cloud.stream.kafka.binder.producer-properties",
            "spring.cloud.stream.kafka.bindings.output.producer.configuration",
        ])?;
        for key in [
            "spring.kafka.producer.compression-type",
            "spring.cloud.stream.kafka.bindings.output.producer.compression-type",
        ] {
            if let Some(codec) = properties.get(key)? {
                check(key, "compression.type", &codec)?;
                producer.entry("compression.type".into()).or_insert(codec);
            }
        }
        Ok(Self {
            common: merged(&[
                "spring.kafka.properties",
                "spring.cloud.stream.kafka.binder.configuration",
            ])?,
            consumer: merged(&[
                "spring.kafka.consumer.properties",
                "spring.cloud.stream.kafka.binder.consumer-properties",
                "spring.cloud.stream.kafka.bindings.input.consumer.configuration",
            ])?,
            producer,
        })
    }

    pub fn common(&self, brokers: &str) -> ClientConfig {
        self.client(brokers, &[], &BTreeMap::new(), &[])
    }

    pub fn consumer(&self, brokers: &str) -> ClientConfig {
        self.client(brokers, CONSUMER_DEFAULTS, &self.consumer, CONSUMER_FIXED)
    }

    pub fn producer(&self, brokers: &str) -> ClientConfig {
        self.client(brokers, PRODUCER_DEFAULTS, &self.producer, PRODUCER_FIXED)
    }

    fn client(
        &self,
        brokers: &str,
        defaults: Pairs,
        own: &BTreeMap<String, String>,
        fixed: Pairs,
    ) -> ClientConfig {
        let users =
            self.common.iter().chain(own).map(|(name, value)| (name.as_str(), value.as_str()));
        let mut config = ClientConfig::new();
        for (name, value) in COMMON_DEFAULTS
            .iter()
            .chain(defaults)
            .copied()
            .chain(users)
            .chain(fixed.iter().copied())
        {
            config.set(name, value);
        }
        config.set("bootstrap.servers", brokers);
        config
    }
}

/// No message holds the value, which may be a secret.
fn check(prefix: &str, name: &str, value: &str) -> Result<()> {
    let refuse = |reason: &str| {
        Err(Error::Fatal(format!("Kafka setting `{name}` under `{prefix}`: {reason}")))
    };
    let fixed = CONSUMER_FIXED.iter().chain(PRODUCER_FIXED).find(|(fixed, _)| *fixed == name);
    if let Some((_, required)) = fixed.filter(|(_, required)| !required.eq_ignore_ascii_case(value))
    {
        return refuse(&format!("it must be `{required}`, or records could be lost or repeated"));
    }
    if DERIVED.contains(&name) {
        return refuse(
            "it follows from the binder's `brokers` and the binding's `group`; set those",
        );
    }
    match ClientConfig::new().set(name, value).create_native_config() {
        Ok(_) => Ok(()),
        Err(KafkaError::ClientConfig(_, reason, ..)) if !value.is_empty() => {
            refuse(&reason.replace(&format!("\"{value}\""), "given"))
        }
        Err(_) => refuse("librdkafka does not take this value"),
    }
}

/// Ignoring these would send in plain text what the user meant to protect.
fn refuse_security(properties: &Properties) -> Result<()> {
    for owner in [
        "spring.kafka",
        "spring.kafka.consumer",
        "spring.kafka.producer",
        "spring.cloud.stream.kafka.binder",
    ] {
        for part in ["security", "ssl", "jaas"] {
            let settings = properties.map(&format!("{owner}.{part}"))?;
            if let Some((name, _)) =
                settings.iter().find(|(_, value)| !value.eq_ignore_ascii_case("plaintext"))
            {
                return Err(Error::Fatal(format!(
                    "`{owner}.{part}.{name}` is set, but TLS and SASL are not supported"
                )));
            }
        }
    }
    Ok(())
}
