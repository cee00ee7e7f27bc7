//! Creating and inspecting topics.

use std::sync::Arc;
use std::time::Duration;

use ferroflow_message::Millis;
use futures_executor::block_on;
use rdkafka::Offset;
use rdkafka::admin::{
    AdminClient, AdminOptions, ConfigResource, NewPartitions, NewTopic, ResourceSpecifier,
    TopicReplication,
};
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;

use crate::cluster::{PROBE_TOPIC, REQUEST_TIMEOUT};
use crate::complaints::Complaints;
use crate::detached::Detached;
use crate::offsets::offset_list;
use crate::topics::DEFAULT_MAX_BYTES;
use crate::{Cluster, Error, Result, Topic, TopicKind};

const SAFE_REPLICAS: usize = 3;
/// Kafka neither compacts nor deletes the segment that it is writing, so these are kept small.
const SMALL_SEGMENTS: [(&str, &str); 2] =
    [("segment.bytes", "67108864"), ("segment.ms", "3600000")];

/// Changes the cluster. It has threads of its own, so it is kept no longer than it is needed.
pub struct Admin {
    cluster: Cluster,
    client: Detached<Arc<AdminClient<Complaints>>>,
    options: AdminOptions,
}

impl Cluster {
    pub fn min_partitions(&self) -> usize {
        self.binder().min_partitions
    }

    pub fn admin(&self) -> Result<Admin> {
        let mut config = self.binder().clients.admin.clone();
        config.set("allow.auto.create.topics", "false");
        let client = config.create_with_context(self.complaints()).map(Arc::<AdminClient<_>>::new);
        let client = client.map_err(|error| Error::of("set up the Kafka client", &error))?;
        let enrolment = self.roster().enrol(client.clone(), |it| it.inner());
        let options = AdminOptions::new()
            .request_timeout(Some(Duration::from_secs(6)))
            .operation_timeout(Some(Duration::from_secs(5)));
        Ok(Admin { cluster: self.clone(), client: Detached::new(client, enrolment), options })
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
                "topic `{name}` is missing, and `autoCreateTopics` is off{}",
                kind.way_out()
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
        let replicas =
            if replicas < 0 { self.safer_replicas().unwrap_or(replicas) } else { replicas };
        let replication = TopicReplication::Fixed(replicas);
        let topic = NewTopic { name, num_partitions: partitions as i32, replication, config };
        let action = || format!("create topic `{name}`{}", kind.way_out());
        let results = block_on(self.client.create_topics([&topic], &self.options));
        match results.map_err(|error| Error::of(action(), &error))?.pop() {
            Some(Ok(_)) => tracing::info!("created topic {name} with {partitions} partition(s)"),
            None | Some(Err((_, Code::TopicAlreadyExists))) => {}
            Some(Err((_, code))) => return Err(Error::coded(action(), code, code)),
        }
        Ok(())
    }

    /// In place of a cluster's default of one replica, with which one lost disk loses records.
    fn safer_replicas(&self) -> Option<i32> {
        let metadata =
            self.cluster.probe().fetch_metadata(Some(PROBE_TOPIC), REQUEST_TIMEOUT).ok()?;
        let brokers @ [first, _, ..] = metadata.brokers() else { return None };
        let usual = self.broker_setting(first.id(), "default.replication.factor")?;
        (usual == 1).then_some(brokers.len().min(SAFE_REPLICAS) as i32)
    }

    fn broker_setting(&self, broker: i32, name: &str) -> Option<usize> {
        let config = self.config(ResourceSpecifier::Broker(broker)).ok()??;
        config.get(name)?.value.as_ref()?.parse().ok()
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
        let mut config = None;
        // A broker that has yet to hear of a new topic answers as one that denies its settings.
        for pause in [0, 100, 400] {
            std::thread::sleep(Duration::from_millis(pause));
            config = self.config(ResourceSpecifier::Topic(name))?;
            if config.as_ref().is_some_and(|config| !config.entries.is_empty()) {
                break;
            }
        }
        let setting = |key: &str| config.as_ref()?.get(key)?.value.as_deref();
        for (key, vital) in kind.vital_settings() {
            if let Some(found) = setting(key).filter(|found| found != vital) {
                return Err(Error::Fatal(format!(
                    "topic `{name}` has {key}={found}, under which Kafka would delete records that are still needed; set {key}={vital}"
                )));
            }
        }
        let number = |key: &str| setting(key)?.parse::<i64>().ok();
        let has_policy = |name| setting("cleanup.policy").is_some_and(|it| it.contains(name));
        Ok(Topic {
            name: name.into(),
            partitions,
            max_bytes: number("max.message.bytes")
                .map_or(DEFAULT_MAX_BYTES, |bytes| bytes as usize),
            is_compacted: has_policy("compact"),
            stamps_on_append: setting("message.timestamp.type") == Some("LogAppendTime"),
            max_time_ahead: number("message.timestamp.after.max.ms").unwrap_or(Millis::MAX),
            retention: number("retention.ms").filter(|millis| *millis >= 0 && has_policy("delete")),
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
        let needed = self.broker_setting(metadata.brokers().first()?.id(), setting)?;
        (needed > available)
            .then(|| format!("its {setting} is {needed}, but it has {available} {of}"))
    }
}
