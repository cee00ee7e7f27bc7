//! The librdkafka settings of each kind of client: Ferroflow's defaults, then the user's, then
//! those that its guarantees rest on.

use ferroflow_properties::value;
use rdkafka::ClientConfig;

use super::bindings::{Start, kafka_keys};
use super::survey::Survey;
use super::translate::{Settings, is_about_security, translate};
use crate::{Error, Result};

type Pairs = &'static [(&'static str, &'static str)];

const COMMON_DEFAULTS: Pairs = &[
    ("reconnect.backoff.max.ms", "1000"),
    ("retry.backoff.ms", "10"),
    // Partitions that are added to a topic, and topics that match a pattern, are noticed this soon.
    ("topic.metadata.refresh.interval.ms", "30000"),
    // A broker that has vanished without a word must not outlast a member's place in its group.
    ("socket.timeout.ms", "10000"),
    ("socket.keepalive.enable", "true"),
    ("enable.metrics.push", "false"),
    ("log.connection.close", "false"),
];

const CONSUMER_DEFAULTS: Pairs = &[
    // All apps of a stream share a group, so all wait this long for one that has died.
    ("session.timeout.ms", "10000"),
    ("heartbeat.interval.ms", "1000"),
    // Also how long a rebalance waits for a member that the broker has failed to time out.
    ("max.poll.interval.ms", "60000"),
    // What Java members of the same group speak.
    ("partition.assignment.strategy", "range"),
    // A small prefetch bounds memory. It is refilled at once, not after librdkafka's second.
    ("queued.max.messages.kbytes", "4096"),
    ("queued.min.messages", "20000"),
    ("fetch.max.bytes", "2097152"),
    ("fetch.queue.backoff.ms", "2"),
    ("fetch.wait.max.ms", "200"),
];

const CONSUMER_FIXED: Pairs = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("isolation.level", "read_committed"),
    // Only for scans: a group's start is chosen explicitly.
    ("auto.offset.reset", "earliest"),
    ("group.protocol", "classic"),
];

const PRODUCER_DEFAULTS: Pairs = &[
    // Java's hash, so that a key has one partition whoever writes it.
    ("partitioner", "murmur2_random"),
    // Full batches under load. Nothing waits this long: the engine sends when its input pauses.
    ("linger.ms", "500"),
];

const PRODUCER_FIXED: Pairs = &[("enable.idempotence", "true"), ("acks", "all")];

/// Settings that are raised to a multiple of another, since values that suit Java's defaults
/// would clash with ours or with librdkafka's checks.
const ORDERED: [(&str, &str, u64); 3] = [
    ("heartbeat.interval.ms", "session.timeout.ms", 2),
    ("session.timeout.ms", "max.poll.interval.ms", 1),
    ("reconnect.backoff.ms", "reconnect.backoff.max.ms", 1),
];

/// Spring Boot's own names for Java client settings, under `spring.kafka.` and each client there.
const BOOT_NAMES: Pairs = &[
    ("client-id", "client.id"),
    ("security.protocol", "security.protocol"),
    ("ssl.protocol", "ssl.protocol"),
    ("ssl.key-password", "ssl.key.password"),
    ("ssl.key-store-location", "ssl.keystore.location"),
    ("ssl.key-store-password", "ssl.keystore.password"),
    ("ssl.key-store-type", "ssl.keystore.type"),
    ("ssl.key-store-key", "ssl.keystore.key"),
    ("ssl.key-store-certificate-chain", "ssl.keystore.certificate.chain"),
    ("ssl.trust-store-location", "ssl.truststore.location"),
    ("ssl.trust-store-password", "ssl.truststore.password"),
    ("ssl.trust-store-type", "ssl.truststore.type"),
    ("ssl.trust-store-certificates", "ssl.truststore.certificates"),
    ("auto-offset-reset", "auto.offset.reset"),
    ("isolation-level", "isolation.level"),
    ("acks", "acks"),
    ("compression-type", "compression.type"),
    ("key-serializer", "key.serializer"),
    ("value-serializer", "value.serializer"),
    ("key-deserializer", "key.deserializer"),
    ("value-deserializer", "value.deserializer"),
];

#[derive(Clone)]
pub struct Clients {
    pub admin: ClientConfig,
    pub consumer: ClientConfig,
    pub producer: ClientConfig,
    /// What the user's `auto.offset.reset` asks for.
    pub start: Option<Start>,
}

impl Clients {
    pub fn read(survey: &mut Survey<'_>, brokers: &str) -> Result<Self> {
        let binder = |name: &str| format!("spring.cloud.stream.kafka.binder.{name}");
        let mut shared = boot(survey, "spring.kafka")?;
        shared.extend(super::jaas::from_properties(survey)?);
        let configuration = survey.map(&[
            binder("configuration"),
            "spring.cloud.stream.kafka.streams.binder.configuration".into(),
        ])?;
        let mut layered = |client: &str, prefixes: &[String]| -> Result<Settings> {
            let layers = [
                shared.clone(),
                boot(survey, &format!("spring.kafka.{client}"))?,
                configuration.clone(),
                survey.map(prefixes)?,
            ];
            Ok(layers.into_iter().flatten().collect())
        };
        let [own, default] = kafka_keys("input", "consumer.configuration");
        let mut consumer = layered("consumer", &[own, default, binder("consumer-properties")])?;
        let [own, default] = kafka_keys("output", "producer.configuration");
        let mut producer = layered(
            "producer",
            &[
                binder("transaction.producer.configuration"),
                own,
                default,
                binder("producer-properties"),
            ],
        )?;
        let mut admin = layered("admin", &[])?;
        if !admin.contains_key("security.protocol") {
            let secured = [&consumer, &producer]
                .into_iter()
                .find(|client| client.contains_key("security.protocol"));
            admin.extend(
                secured
                    .into_iter()
                    .flatten()
                    .filter(|(name, _)| is_about_security(name))
                    .map(|(name, value)| (name.clone(), value.clone())),
            );
        }

        let producer_key = |name| kafka_keys("output", &format!("producer.{name}"));
        let millis =
            |text: &str| value::duration(text).map(|duration| duration.as_millis().to_string());
        let bytes = |text: &str| value::data_size(text).map(|size| size.to_string());
        for (name, given) in [
            ("compression.type", survey.text(&producer_key("compression-type"))?),
            ("linger.ms", survey.first(&producer_key("batch-timeout"), millis)?),
            (
                "batch.size",
                survey.first(
                    &[
                        &producer_key("buffer-size")[..],
                        &["spring.kafka.producer.batch-size".into()],
                    ]
                    .concat(),
                    bytes,
                )?,
            ),
            ("acks", survey.text(&[binder("required-acks")])?),
        ] {
            given.into_iter().for_each(|given| _ = producer.entry(name.into()).or_insert(given));
        }
        let start =
            consumer.remove("auto.offset.reset").map(|text| Start::parse(&text)).transpose();
        let start = start.map_err(|reason| {
            Error::Fatal(format!("auto.offset.reset cannot be honoured: {reason}"))
        })?;
        [&mut admin, &mut producer]
            .into_iter()
            .for_each(|client| _ = client.remove("auto.offset.reset"));

        let mut client = |java: Settings, defaults: Pairs, fixed: Pairs| -> Result<ClientConfig> {
            let owned = |pairs: Pairs| {
                pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()))
            };
            let mut config = ClientConfig::from_iter(owned(COMMON_DEFAULTS).chain(owned(defaults)));
            let mut users = translate(java, survey)?;
            for (name, required) in CONSUMER_FIXED.iter().chain(PRODUCER_FIXED) {
                if users
                    .remove(*name)
                    .is_some_and(|given| !given.eq_ignore_ascii_case(required) && given != "-1")
                {
                    survey.note(format!(
                        "Kafka setting {name:?} is ignored: it is always `{required}`"
                    ));
                }
            }
            config.extend(users.into_iter().chain(owned(fixed)));
            config.set("bootstrap.servers", brokers);
            for (lesser, greater, factor) in ORDERED {
                let least = number::<u64>(&config, lesser).map(|it| it.saturating_mul(factor));
                let is_short =
                    |least: &u64| number(&config, greater).is_some_and(|it: u64| it < *least);
                if let Some(least) = least.filter(is_short) {
                    config.set(greater, least.to_string());
                }
            }
            Ok(config)
        };
        Ok(Self {
            admin: client(admin, &[], &[])?,
            consumer: client(consumer, CONSUMER_DEFAULTS, CONSUMER_FIXED)?,
            producer: client(producer, PRODUCER_DEFAULTS, PRODUCER_FIXED)?,
            start,
        })
    }
}

pub(crate) fn number<T: std::str::FromStr>(config: &ClientConfig, name: &str) -> Option<T> {
    config.get(name)?.parse().ok()
}

/// The Java client settings that Spring Boot's properties under `prefix` stand for.
fn boot(survey: &mut Survey<'_>, prefix: &str) -> Result<Settings> {
    let mut settings = Settings::new();
    for (boot_name, java_name) in BOOT_NAMES {
        settings.extend(
            survey
                .text(&[format!("{prefix}.{boot_name}")])?
                .map(|value| (java_name.to_string(), value)),
        );
    }
    settings.extend(survey.map(&[format!("{prefix}.properties")])?);
    Ok(settings)
}
