//! Creating and inspecting topics.

use std::sync::Arc;
use std::time::Duration;

use ferroflow_message::{Message, Millis};
use futures_executor::block_on;
use rdkafka::Offset;
use rdkafka::admin::{
    AdminClient, AdminOptions, ConfigResource, NewPartitions, NewTopic, ResourceSpecifier,
    TopicReplication,
};
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;

use crate::cluster::REQUEST_TIMEOUT;
use crate::complaints::Complaints;
use crate::detached::Detached;
use crate::offsets::offset_list;
use crate::{Cluster, Error, Result, TopicOptions};

/// The broker's default for `max.message.bytes`.
const DEFAULT_MAX_BYTES: usize = 1_048_588;
/// What a batch of one record takes besides that record's key, value and headers.
const FRAMING_BYTES: usize = 128;
/// What an internal topic allows beyond its input's limit, for the envelope or the reason.
const ENVELOPE_BYTES: usize = 64 << 10;
/// Kafka neither compacts nor deletes the segment that it is writing, so these are kept small.
const SMALL_SEGMENTS: [(&str, &str); 2] =
    [("segment.bytes", "67108864"), ("segment.ms", "3600000")];

/// What a topic is for, which decides the settings that it is created with.
#[derive(Clone, Copy, Debug)]
pub enum TopicKind<'a> {
    Destination(&'a TopicOptions),
    DeadLetters { input_bytes: usize },
    Shuffle { input_bytes: usize },
    Changelog { input_bytes: usize },
}

impl TopicKind<'_> {
    /// The settings without which the topic would lose records.
    fn vital_settings(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Destination(_) | Self::DeadLetters { .. } => &[],
            // Records are deleted once they are processed, and never by age.
            Self::Shuffle { .. } => {
                &[("cleanup.policy", "delete"), ("retention.ms", "-1"), ("retention.bytes", "-1")]
            }
            Self::Changelog { .. } => &[("cleanup.policy", "compact")],
        }
    }

    fn max_bytes(self) -> Option<usize> {
        match self {
            Self::Destination(_) => None,
            Self::DeadLetters { input_bytes }
            | Self::Shuffle { input_bytes }
            | Self::Changelog { input_bytes } => {
                Some((input_bytes.max(DEFAULT_MAX_BYTES) + ENVELOPE_BYTES).min(i32::MAX as usize))
            }
        }
    }
}

/// A topic that exists, and what it accepts.
#[derive(Clone, Debug)]
pub struct Topic {
    pub name: Arc<str>,
    pub partitions: usize,
    /// Its `max.message.bytes`.
    pub max_bytes: usize,
    pub is_compacted: bool,
    pub stamps_on_append: bool,
    /// How far ahead of the broker's clock a timestamp may be.
    pub max_time_ahead: Millis,
}

impl Topic {
    /// The largest [`Message::size`] that the topic takes.
    pub fn capacity(&self) -> usize {
        self.max_bytes.saturating_sub(FRAMING_BYTES)
    }

    /// Why the broker would reject the message, which would stop all records behind it.
    pub fn refusal(&self, message: Message<'_>) -> Option<String> {
        let Self { name, max_bytes, .. } = self;
        if message.size() > self.capacity() {
            let size = message.size();
            Some(format!(
                "a record of {size} bytes does not fit topic `{name}`, whose max.message.bytes is {max_bytes}"
            ))
        } else if self.is_compacted && message.key.is_none() {
            Some(format!("topic `{name}` is compacted, so it takes no record without a key"))
        } else {
            None
        }
    }
}

pub fn check_topic_name(name: &str) -> Result<()> {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=249).contains(&name.len()) && name.bytes().all(is_legal) && name != "." && name != ".."
    {
        return Ok(());
    }
    Err(Error::Fatal(format!(
        "{name:?} cannot name a Kafka topic: use 1 to 249 ASCII letters, digits, `.`, `_` and `-`"
    )))
}

/// Changes the cluster. It has threads of its own, so it is kept no longer than it is needed.
pub struct Admin {
    cluster: Cluster,
    client: Detached<AdminClient<Complaints>>,
    options: AdminOptions,
}

impl Cluster {
    pub fn min_partitions(&self) -> usize {
        self.binder().min_partitions
    }

    pub fn admin(&self) -> Result<Admin> {
        let mut config = self.binder().clients.admin.clone();
        config.set("allow.auto.create.topics", "false");
        let client = config.create_with_context(self.complaints());
        let client = client.map_err(|error| Error::of("set up the Kafka client", &error))?;
        let options = AdminOptions::new()
            .request_timeout(Some(Duration::from_secs(6)))
            .operation_timeout(Some(Duration::from_secs(5)));
        Ok(Admin { cluster: self.clone(), client: Detached::new(client), options })
    }

    /// `None` if there is no such topic.
    pub(crate) fn partition_count(&self, name: &str) -> Result<Option<usize>> {
        let action = || format!("look up topic `{name}`");
        let metadata = self.probe().fetch_metadata(Some(name), REQUEST_TIMEOUT);
        let metadata = metadata.map_err(|error| Error::of(action(), &error))?;
        let Some(topic) = metadata.topics().first() else { return Ok(None) };
        match topic.error().map(Code::from) {
            None => Ok(Some(topic.partitions().len()).filter(|count| *count > 0)),
            Some(Code::UnknownTopicOrPartition) => Ok(None),
            Some(code) => Err(Error::coded(action(), code, code)),
        }
    }
}

impl Admin {
    /// Describes the topic, which is first created with `partitions` if it is missing.
    pub fn ensure(&self, name: &str, kind: TopicKind<'_>, partitions: usize) -> Result<Topic> {
        self.cluster.persist(|| {
            let binder = self.cluster.binder();
            let least = partitions.max(binder.min_partitions);
            match self.cluster.partition_count(name)? {
                None => self.create(name, kind, partitions)?,
                Some(count)
                    if count < least
                        && binder.adds_partitions
                        && matches!(kind, TopicKind::Destination(_)) =>
                {
                    self.grow(name, least)?
                }
                Some(count) => return self.describe(name, kind, count),
            }
            Err(Error::Transient(format!("topic `{name}` is not visible yet")))
        })
    }

    fn create(&self, name: &str, kind: TopicKind<'_>, mut partitions: usize) -> Result<()> {
        let binder = self.cluster.binder();
        if !binder.creates_topics {
            return Err(Error::Transient(format!(
                "topic `{name}` is missing, and `autoCreateTopics` is off"
            )));
        }
        let max_bytes = kind.max_bytes().map(|bytes| bytes.to_string());
        let mut replicas = binder.replication_factor;
        let mut config = kind.vital_settings().to_vec();
        config.extend(max_bytes.as_deref().map(|bytes| ("max.message.bytes", bytes)));
        match kind {
            TopicKind::Destination(options) => {
                partitions = partitions.max(binder.min_partitions);
                replicas = options.replication_factor.unwrap_or(replicas);
                config.extend(
                    options.settings.iter().map(|(name, value)| (name.as_str(), value.as_str())),
                );
            }
            TopicKind::DeadLetters { .. } => config.push(("cleanup.policy", "delete")),
            TopicKind::Shuffle { .. } | TopicKind::Changelog { .. } => {
                config.extend(SMALL_SEGMENTS)
            }
        }
        let replication = TopicReplication::Fixed(replicas);
        let topic = NewTopic { name, num_partitions: partitions as i32, replication, config };
        let action = || format!("create topic `{name}`");
        let results = block_on(self.client.create_topics([&topic], &self.options));
        match results.map_err(|error| Error::of(action(), &error))?.pop() {
            Some(Ok(_)) => tracing::info!("created topic {name} with {partitions} partition(s)"),
            None | Some(Err((_, Code::TopicAlreadyExists))) => {}
            Some(Err((_, code))) => return Err(Error::coded(action(), code, code)),
        }
        Ok(())
    }

    fn grow(&self, name: &str, partitions: usize) -> Result<()> {
        let action = || format!("add partitions to `{name}`");
        let results = block_on(
            self.client.create_partitions([&NewPartitions::new(name, partitions)], &self.options),
        );
        match results.map_err(|error| Error::of(action(), &error))?.pop() {
            // Another instance was first.
            None | Some(Ok(_) | Err((_, Code::InvalidPartitions))) => Ok(()),
            Some(Err((_, code))) => Err(Error::coded(action(), code, code)),
        }
    }

    fn describe(&self, name: &str, kind: TopicKind<'_>, partitions: usize) -> Result<Topic> {
        let config = self.config(ResourceSpecifier::Topic(name))?;
        let setting = |key: &str| config.as_ref()?.get(key)?.value.as_deref();
        for (key, vital) in kind.vital_settings() {
            if let Some(found) = setting(key).filter(|found| found != vital) {
                return Err(Error::Fatal(format!(
                    "topic `{name}` has {key}={found}, under which Kafka would delete records that are still needed; set {key}={vital}"
                )));
            }
        }
        let number = |key: &str| setting(key)?.parse::<i64>().ok();
        Ok(Topic {
            name: name.into(),
            partitions,
            max_bytes: number("max.message.bytes")
                .map_or(DEFAULT_MAX_BYTES, |bytes| bytes as usize),
            is_compacted: setting("cleanup.policy")
                .is_some_and(|policy| policy.contains("compact")),
            stamps_on_append: setting("message.timestamp.type") == Some("LogAppendTime"),
            max_time_ahead: number("message.timestamp.after.max.ms").unwrap_or(Millis::MAX),
        })
    }

    /// Reading settings takes a permission that Spring apps do without. Denied, they are empty.
    fn config(&self, resource: ResourceSpecifier<'_>) -> Result<Option<ConfigResource>> {
        let results = block_on(self.client.describe_configs([&resource], &self.options));
        Ok(results.map_err(|error| Error::of("read settings", &error))?.pop().and_then(Result::ok))
    }

    /// Ends once the topic has gone, and with it every group's offsets for it.
    pub fn delete(&self, name: &str) -> Result<()> {
        let action = || format!("delete topic `{name}`");
        let results = block_on(self.client.delete_topics(&[name], &self.options));
        if let Some(Err((_, code))) = results.map_err(|error| Error::of(action(), &error))?.pop() {
            return Err(Error::coded(action(), code, code));
        }
        self.cluster.persist(|| match self.cluster.partition_count(name)? {
            Some(_) => Err(Error::Transient(format!("topic `{name}` has not gone yet"))),
            None => Ok(()),
        })
    }

    /// Deletes each partition's records before the given offset.
    pub fn purge(&self, topic: &str, offsets: &[(i32, i64)]) -> Result<()> {
        let failed = |error| Error::of(format!("delete processed records from `{topic}`"), &error);
        let list = offset_list(
            offsets.iter().map(|&(partition, offset)| (topic, partition, Offset::Offset(offset))),
        )?;
        let results = block_on(self.client.delete_records(&list, &self.options)).map_err(failed)?;
        results.elements().iter().try_for_each(|element| element.error().map_err(failed))
    }

    /// Why the cluster cannot set up its transaction log, if its settings show a reason.
    pub(crate) fn transaction_obstacle(&self) -> Option<String> {
        let metadata = self
            .cluster
            .probe()
            .fetch_metadata(Some("__transaction_state"), REQUEST_TIMEOUT)
            .ok()?;
        let config =
            self.config(ResourceSpecifier::Broker(metadata.brokers().first()?.id())).ok()??;
        let (setting, available, of) = match metadata.topics().first()?.partitions().first() {
            None => {
                ("transaction.state.log.replication.factor", metadata.brokers().len(), "broker(s)")
            }
            Some(partition) => (
                "transaction.state.log.min.isr",
                partition.replicas().len(),
                "replica(s) of that log",
            ),
        };
        let needed: usize = config.get(setting)?.value.as_ref()?.parse().ok()?;
        (needed > available)
            .then(|| format!("its {setting} is {needed}, but it has {available} {of}"))
    }
}
