//! Spring Cloud Stream's binder and binding properties.

use std::num::NonZeroU16;

use ferroflow_properties::{Group, Properties, value};

use crate::settings::Settings;
use crate::{Error, Result, check_topic_name};

pub const BINDER: Group =
    Group::of::<BinderOptions>(&["spring.cloud.stream.kafka.binder"]).shared();

#[derive(Clone, clap::Args)]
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
    pub(crate) creates_topics: bool,
    pub(crate) min_partitions: usize,
    pub(crate) replication_factor: i32,
    pub(crate) settings: Settings,
}

impl Binder {
    pub const BROKERS: &str = "spring.cloud.stream.kafka.binder.brokers";

    pub fn read(properties: &Properties) -> Result<Self> {
        let key = |name: &str| format!("spring.cloud.stream.kafka.binder.{name}");
        let mut listed = properties.bind::<BinderOptions>(&BINDER)?.brokers;
        if listed.is_empty() {
            let boot = properties.get("spring.kafka.bootstrap-servers")?.unwrap_or_default();
            listed = boot.split(',').map(String::from).collect();
        }
        listed.retain(|broker| !broker.trim().is_empty());
        let is_configured = !listed.is_empty();
        if !is_configured {
            listed.push("localhost".into());
        }
        let port =
            properties.parse(&key("default-broker-port"), str::parse::<u16>)?.unwrap_or(9092);
        let brokers: Vec<_> = listed.iter().map(|broker| address(broker.trim(), port)).collect();
        Ok(Self {
            brokers: brokers.join(","),
            is_configured,
            creates_topics: properties
                .parse(&key("auto-create-topics"), value::boolean)?
                .unwrap_or(true),
            min_partitions: count(properties, &key("min-partition-count"))?,
            replication_factor: properties
                .parse(&key("replication-factor"), str::parse)?
                .unwrap_or(-1),
            settings: Settings::read(properties)?,
        })
    }
}

/// Java ignores a listener's scheme, as in `PLAINTEXT://kafka:9092`; librdkafka would obey it.
fn address(broker: &str, default_port: u16) -> String {
    let address = broker.rsplit("://").next().unwrap_or(broker);
    let has_port = address.rsplit(']').next().is_some_and(|tail| tail.contains(':'));
    if has_port { address.into() } else { format!("{address}:{default_port}") }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputBinding {
    pub topics: Vec<String>,
    pub group: Option<String>,
    /// Where a group with no offsets begins.
    pub starts_at_latest: bool,
    /// How many partitions a missing topic gets.
    pub partitions: usize,
}

impl InputBinding {
    pub const DESTINATION: &str = "spring.cloud.stream.bindings.input.destination";
    pub const GROUP: &str = "spring.cloud.stream.bindings.input.group";

    /// Unless it `may_be_anonymous`, the caller gives a binding with no group the stream's name.
    pub fn read(properties: &Properties, may_be_anonymous: bool) -> Result<Self> {
        let destination = properties.get(Self::DESTINATION)?.unwrap_or_else(|| "input".into());
        let mut topics: Vec<String> =
            destination.split(',').map(|topic| topic.trim().into()).collect();
        topics.sort();
        topics.dedup();
        topics.iter().try_for_each(|topic| check_topic_name(topic))?;
        let group = match properties.get(Self::GROUP)? {
            None => properties.get("spring.cloud.stream.default.group")?,
            group => group,
        };
        let group = group.filter(|group| !group.is_empty());
        let start_offset = "spring.cloud.stream.kafka.bindings.input.consumer.start-offset";
        let latest = properties.parse(start_offset, |text| match &*text.to_lowercase() {
            "earliest" => Ok(false),
            "latest" => Ok(true),
            _ => Err("it is `earliest` or `latest`"),
        })?;
        Ok(Self {
            topics,
            starts_at_latest: latest.unwrap_or(may_be_anonymous && group.is_none()),
            group,
            partitions: count(properties, "spring.cloud.stream.instance-count")?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputBinding {
    pub topic: String,
    /// How many partitions a missing topic gets, and how many a partition key chooses from.
    pub partitions: usize,
}

impl OutputBinding {
    pub const DESTINATION: &str = "spring.cloud.stream.bindings.output.destination";
    pub const PARTITION_COUNT: &str = "spring.cloud.stream.bindings.output.producer.partitionCount";

    pub fn read(properties: &Properties) -> Result<Self> {
        let topic = properties.get(Self::DESTINATION)?.unwrap_or_else(|| "output".into());
        check_topic_name(&topic)?;
        Ok(Self { topic, partitions: count(properties, Self::PARTITION_COUNT)? })
    }
}

fn count(properties: &Properties, key: &str) -> Result<usize, Error> {
    Ok(properties.parse(key, str::parse::<NonZeroU16>)?.map_or(1, |count| count.get().into()))
}

#[cfg(test)]
mod tests {
    use ferroflow_properties::Launch;

    use super::*;

    #[test]
    fn brokers_are_read_as_spring_reads_them() {
        for (argument, brokers) in [
            ("--other.key=1", "localhost:9092"),
            ("--brokers=a, b:1,[::1]", "a:9092,b:1,[::1]:9092"),
            ("--spring.cloud.stream.kafka.binder.brokers=PLAINTEXT://kafka:19092", "kafka:19092"),
            ("--spring.kafka.bootstrap-servers=boot:1", "boot:1"),
        ] {
            let properties = Properties::load(&Launch::of_args(&[argument])).unwrap();
            assert_eq!(Binder::read(&properties).unwrap().brokers, brokers);
        }
    }
}
