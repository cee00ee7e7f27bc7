use std::num::NonZeroU16;

use ferroflow_properties::{Group, value};

use super::clients::Clients;
use super::survey::Survey;
use crate::{Error, Result};

pub const BINDER: Group =
    Group::of::<BinderOptions>(&["spring.cloud.stream.kafka.binder"]).shared();

#[derive(clap::Args)]
struct BinderOptions {
    /// The Kafka brokers, each as host or host:port. By default, localhost.
    #[arg(long, value_delimiter = ',')]
    brokers: Vec<String>,
}

/// How to reach the cluster, and how to create topics there.
#[derive(Clone)]
pub struct Binder {
    pub brokers: String,
    /// Whether the user named the brokers.
    pub is_configured: bool,
    /// Spring's way to ask for exactly-once delivery.
    pub transaction_prefix: Option<String>,
    pub(crate) creates_topics: bool,
    pub(crate) adds_partitions: bool,
    pub(crate) min_partitions: usize,
    pub(crate) replication_factor: i32,
    pub(crate) clients: Clients,
}

impl Binder {
    pub const BROKERS: &str = "spring.cloud.stream.kafka.binder.brokers";

    pub(super) fn read(survey: &mut Survey<'_>) -> Result<Self> {
        let key = |name: &str| [format!("spring.cloud.stream.kafka.binder.{name}")];
        let mut listed = survey.properties.bind::<BinderOptions>(&BINDER)?.brokers;
        survey.map(&[Self::BROKERS])?;
        let others = survey.text(&[
            "spring.cloud.stream.kafka.streams.binder.brokers",
            "spring.kafka.bootstrap-servers",
        ])?;
        if listed.is_empty() {
            listed.extend(others.iter().flat_map(|list| list.split(',')).map(String::from));
        }
        listed.retain(|broker| !broker.trim().is_empty());
        let is_configured = !listed.is_empty();
        let is_empty = !is_configured && survey.properties.is_set_by_short_name(&BINDER, "brokers");
        if is_empty || listed.iter().any(|broker| broker.contains("${") || broker.contains('@')) {
            return Err(Error::Fatal(
                "`brokers` is empty, or holds an unfilled placeholder or a login; give host:port"
                    .into(),
            ));
        }
        if !is_configured {
            listed.push("localhost".into());
        }
        let port = survey.first(&key("default-broker-port"), str::parse::<u16>)?.unwrap_or(9092);
        let brokers =
            Vec::from_iter(listed.iter().map(|broker| address(broker.trim(), port))).join(",");
        Ok(Self {
            is_configured,
            transaction_prefix: survey
                .text(&key("transaction.transaction-id-prefix"))?
                .filter(|prefix| !prefix.is_empty()),
            creates_topics: survey
                .first(&key("auto-create-topics"), value::boolean)?
                .unwrap_or(true),
            adds_partitions: survey
                .first(&key("auto-add-partitions"), value::boolean)?
                .unwrap_or(false),
            min_partitions: survey.first(&key("min-partition-count"), count)?.unwrap_or(1),
            replication_factor: survey.first(&key("replication-factor"), str::parse)?.unwrap_or(-1),
            clients: Clients::read(survey, &brokers)?,
            brokers,
        })
    }
}

pub(super) fn count(text: &str) -> Result<usize, &'static str> {
    text.trim()
        .parse::<NonZeroU16>()
        .map(|count| count.get().into())
        .map_err(|_| "it is a whole number from 1 to 65535")
}

/// Java ignores a listener's scheme, as in `PLAINTEXT://kafka:9092`; librdkafka would obey it.
fn address(broker: &str, default_port: u16) -> String {
    let address = broker.rsplit("://").next().unwrap_or(broker);
    let has_port = address.rsplit(']').next().is_some_and(|tail| tail.contains(':'));
    if has_port { address.into() } else { format!("{address}:{default_port}") }
}
