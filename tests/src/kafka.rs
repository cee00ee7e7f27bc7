use std::sync::LazyLock;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use rdkafka::admin::{
    AdminClient, AdminOptions, NewPartitions, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{BorrowedMessage, DeliveryResult, Header, Headers, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer, ProducerContext, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};

use crate::broker::Broker;
use crate::{PATIENCE, eventually, poll_for};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Vec<u8>)>,
    pub timestamp: Option<i64>,
    pub partition: Option<i32>,
}

impl Record {
    pub fn new(value: impl AsRef<[u8]>) -> Self {
        Self { value: Some(value.as_ref().into()), ..Self::default() }
    }

    pub fn at(self, timestamp: i64) -> Self {
        Self { timestamp: Some(timestamp), ..self }
    }

    pub fn on(self, partition: i32) -> Self {
        Self { partition: Some(partition), ..self }
    }

    pub fn keyed(self, key: impl AsRef<[u8]>) -> Self {
        Self { key: Some(key.as_ref().into()), ..self }
    }

    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(self.value.as_deref().unwrap()).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&[u8]> {
        self.headers.iter().rfind(|(own, _)| own == name).map(|(_, value)| &value[..])
    }

    #[track_caller]
    pub fn header_text(&self, name: &str) -> &str {
        str::from_utf8(self.header(name).expect("the header is missing")).unwrap()
    }

    fn of(message: &BorrowedMessage<'_>) -> Self {
        let headers = message.headers().into_iter().flat_map(|headers| headers.iter());
        Self {
            key: message.key().map(Into::into),
            value: message.payload().map(Into::into),
            headers: headers
                .map(|header| (header.key.into(), header.value.unwrap_or_default().into()))
                .collect(),
            timestamp: message.timestamp().to_millis(),
            partition: Some(message.partition()),
        }
    }
}

struct MustDeliver;

impl ClientContext for MustDeliver {}

impl ProducerContext for MustDeliver {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = result {
            // A panic on this thread would fail nothing.
            eprintln!("the test's own producer failed: {error}");
            std::process::exit(101);
        }
    }
}

/// With the address of its broker.
pub struct Writer(ThreadedProducer<MustDeliver>, String);

impl Writer {
    pub fn send(&self, topic: &str, record: &Record) {
        let header = |list: OwnedHeaders, (key, value): &(String, Vec<u8>)| {
            list.insert(Header { key, value: Some(value) })
        };
        let mut outbound = BaseRecord::<[u8], [u8]> {
            key: record.key.as_deref(),
            payload: record.value.as_deref(),
            headers: Some(record.headers.iter().fold(OwnedHeaders::new(), header)),
            timestamp: record.timestamp,
            partition: record.partition,
            ..BaseRecord::to(topic)
        };
        while let Err((error, returned)) = self.0.send(outbound) {
            assert_eq!(error.rdkafka_error_code(), Some(RDKafkaErrorCode::QueueFull));
            std::thread::sleep(Duration::from_millis(1));
            outbound = returned;
        }
    }

    pub fn flush(&self) {
        let is_flushed = || (self.0.in_flight_count() == 0).then_some(());
        eventually("the broker has all records", || {
            poll_for(Duration::from_secs(3), is_flushed)
                .or_else(|| {
                    remind(self.0.client(), &self.1);
                    None
                })
                .is_some()
        });
    }
}

/// Where one partition is, by the ids of brokers.
pub(crate) struct Placement {
    pub topic: String,
    pub leader: i32,
    pub replicas: Vec<i32>,
    pub in_sync: usize,
}

/// A real broker, or a cluster of them.
pub struct Kafka {
    pub address: String,
    pub(crate) brokers: Vec<Broker>,
    probe: BaseConsumer,
}

impl Kafka {
    /// The broker that tests share. `scripts/test` stops it.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Kafka> =
            LazyLock::new(|| Kafka::attach(Broker::named("tests"), &[]));
        &SHARED
    }

    /// An empty broker for whoever needs to disturb one. It stops with this value.
    pub fn private(name: &str, settings: &[&str]) -> Self {
        Self::attach(Broker::empty(name), settings)
    }

    fn attach(broker: Broker, settings: &[&str]) -> Self {
        Self::of(broker.start(None, settings), vec![broker])
    }

    pub(crate) fn of(address: String, brokers: Vec<Broker>) -> Self {
        let probe = config(&address).set("isolation.level", "read_uncommitted").create().unwrap();
        Self { address, brokers, probe }
    }

    /// Runs `scripts/kafka` on each broker.
    pub fn control(&self, args: &[&str]) {
        self.brokers.iter().for_each(|broker| broker.control(args));
        remind(self.probe.client(), &self.address);
    }

    /// Lets the brokers' logs and data outlast them, and returns the first one's folder.
    pub fn keep_as_evidence(&mut self) -> &std::path::Path {
        self.brokers.iter_mut().for_each(|broker| broker.is_evidence = true);
        &self.brokers[0].folder
    }

    /// The argument that points an app at this broker.
    pub fn argument(&self) -> String {
        format!("--spring.cloud.stream.kafka.binder.brokers={}", self.address)
    }

    pub fn config(&self) -> ClientConfig {
        config(&self.address)
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.config().create().unwrap()
    }

    pub fn create(&self, topic: &str, partitions: i32, config: &[(&str, &str)]) {
        let new = NewTopic {
            name: topic,
            num_partitions: partitions,
            replication: TopicReplication::Fixed(1),
            config: config.into(),
        };
        block_on(self.admin().create_topics([&new], &AdminOptions::new()))
            .unwrap()
            .remove(0)
            .unwrap();
        eventually("the topic has leaders", || {
            self.try_watermarks(topic).is_some_and(|marks| marks.len() == partitions as usize)
        });
    }

    pub fn grow(&self, topic: &str, partitions: usize) {
        let grown = block_on(
            self.admin()
                .create_partitions([&NewPartitions::new(topic, partitions)], &AdminOptions::new()),
        );
        grown.unwrap().remove(0).unwrap();
        eventually("the partitions exist", || self.watermarks(topic).len() == partitions);
    }

    /// Deletes the topics whose names hold `part`.
    pub fn delete(&self, part: &str) {
        let metadata = self.probe.fetch_metadata(None, PATIENCE).unwrap();
        let names = Vec::from_iter(
            metadata.topics().iter().map(|topic| topic.name()).filter(|name| name.contains(part)),
        );
        if !names.is_empty() {
            block_on(self.admin().delete_topics(&names, &AdminOptions::new())).unwrap();
        }
    }

    /// Does what retention would to partition 0.
    pub fn delete_before(&self, topic: &str, offset: i64) {
        let mut offsets = TopicPartitionList::new();
        offsets.add_partition_offset(topic, 0, Offset::Offset(offset)).unwrap();
        block_on(self.admin().delete_records(&offsets, &AdminOptions::new())).unwrap();
    }

    pub fn setting(&self, topic: &str, name: &str) -> String {
        let described = block_on(
            self.admin().describe_configs([&ResourceSpecifier::Topic(topic)], &AdminOptions::new()),
        );
        described.unwrap().remove(0).unwrap().get(name).unwrap().value.clone().unwrap()
    }

    /// The first and the end offset of each partition, once the topic exists.
    #[track_caller]
    pub fn watermarks(&self, topic: &str) -> Vec<(i64, i64)> {
        poll_for(PATIENCE, || self.try_watermarks(topic))
            .unwrap_or_else(|| panic!("there is no topic {topic}"))
    }

    fn try_watermarks(&self, topic: &str) -> Option<Vec<(i64, i64)>> {
        let limit = Duration::from_secs(2);
        let count = self
            .probe
            .fetch_metadata(Some(topic), limit)
            .ok()?
            .topics()
            .first()?
            .partitions()
            .len();
        let marks = (0..count as i32)
            .map(|partition| self.probe.fetch_watermarks(topic, partition, limit).ok());
        marks.collect::<Option<Vec<_>>>().filter(|marks| !marks.is_empty())
    }

    /// Of every partition of every topic.
    pub(crate) fn placements(&self) -> Vec<Placement> {
        let ask = || self.probe.fetch_metadata(None, Duration::from_secs(2)).ok();
        let metadata = poll_for(PATIENCE, ask).expect("no broker answers");
        let placements = metadata.topics().iter().flat_map(|topic| {
            topic.partitions().iter().map(|partition| Placement {
                topic: topic.name().into(),
                leader: partition.leader(),
                replicas: partition.replicas().into(),
                in_sync: partition.isr().len(),
            })
        });
        placements.collect()
    }

    /// The sum of the end offsets.
    pub fn end(&self, topic: &str) -> i64 {
        self.watermarks(topic).iter().map(|(_, end)| end).sum()
    }

    /// Tells the sum of the group's committed offsets, each time that it is called.
    pub fn watch_group(&self, group: &str, topic: &str) -> impl Fn() -> i64 + use<> {
        let member: BaseConsumer = self
            .config()
            .set("group.id", group)
            .set("isolation.level", "read_uncommitted")
            .create()
            .unwrap();
        let partitions = self.partitions(topic, Offset::Invalid);
        move || {
            let ask = || member.committed_offsets(partitions.clone(), Duration::from_secs(5)).ok();
            let committed = poll_for(PATIENCE, ask).expect("the group has no coordinator");
            committed
                .elements()
                .iter()
                .map(|element| element.offset().to_raw().unwrap().max(0))
                .sum()
        }
    }

    /// Waits until the group has committed all that the topic holds now.
    #[track_caller]
    pub fn wait_for_group(&self, group: &str, topic: &str) {
        let (committed, end) = (self.watch_group(group, topic), self.end(topic));
        eventually(&format!("{group} has read {topic}"), || committed() >= end);
    }

    pub fn writer(&self, settings: &[(&str, &str)]) -> Writer {
        let mut config = self.config();
        config
            .set("enable.idempotence", "true")
            .set("message.max.bytes", "100000000")
            .set("partitioner", "murmur2_random");
        config.extend(settings.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        Writer(config.create_with_context(MustDeliver).unwrap(), self.address.clone())
    }

    pub fn produce(&self, topic: &str, records: impl IntoIterator<Item = Record>) {
        self.watermarks(topic);
        let writer = self.writer(&[]);
        records.into_iter().for_each(|record| writer.send(topic, &record));
        writer.flush();
    }

    fn reader(&self, wait_millis: &str) -> BaseConsumer {
        let mut config = self.config();
        config
            .set("group.id", "reader")
            .set("enable.auto.commit", "false")
            .set("enable.partition.eof", "true");
        config
            .set("isolation.level", "read_committed")
            .set("fetch.wait.max.ms", wait_millis)
            .set("fetch.queue.backoff.ms", "10");
        config.create().unwrap()
    }

    /// Gives the committed records that have come since, each time that it is called.
    pub(crate) fn follow(&self, topic: &str) -> impl Fn() -> Vec<Record> + use<> {
        let reader = self.reader("500");
        reader.assign(&self.partitions(topic, Offset::Beginning)).unwrap();
        move || {
            let events = std::iter::from_fn(|| reader.poll(Duration::from_millis(1)));
            events.flatten().map(|message| Record::of(&message)).collect()
        }
    }

    /// Visits the committed records of all that is written now.
    pub fn scan(&self, topic: &str, mut visit: impl FnMut(Record)) {
        let (reader, partitions) = (self.reader("10"), self.partitions(topic, Offset::Beginning));
        for (partition, (_, end)) in (0..).zip(self.watermarks(topic)) {
            let stable =
                || reader.fetch_watermarks(topic, partition, PATIENCE).map(|(_, stable)| stable);
            eventually("open transactions are decided", || {
                stable().is_ok_and(|stable| stable >= end)
            });
        }
        reader.assign(&partitions).unwrap();
        let (mut ended, mut heard_at) = (std::collections::BTreeSet::new(), Instant::now());
        let mut reached = vec![-1; partitions.count()];
        while ended.len() < partitions.count() {
            match reader.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    heard_at = Instant::now();
                    // Or a check would blame the app for what its own reader has repeated.
                    let last = &mut reached[message.partition() as usize];
                    assert!(message.offset() > *last, "the reader of {topic} has gone back");
                    *last = message.offset();
                    visit(Record::of(&message));
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = ended.insert(partition),
                _ => assert!(heard_at.elapsed() < PATIENCE, "cannot read {topic}"),
            }
        }
    }

    pub fn read(&self, topic: &str) -> Vec<Record> {
        let mut records = Vec::new();
        self.scan(topic, |record| records.push(record));
        records
    }

    /// All that is committed, once that is at least `count` records.
    #[track_caller]
    pub fn wait_for(&self, topic: &str, count: usize) -> Vec<Record> {
        let enough =
            poll_for(PATIENCE, || Some(self.read(topic)).filter(|records| records.len() >= count));
        enough.unwrap_or_else(|| {
            panic!("{topic} has {} records, not {count}", self.read(topic).len())
        })
    }

    fn partitions(&self, topic: &str, offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(topic, 0, self.watermarks(topic).len() as i32 - 1);
        list.set_all_offsets(offset).unwrap();
        list
    }
}

/// librdkafka forgets all brokers if the last one answers it while shutting down.
#[allow(unsafe_code, reason = "rdkafka has no safe form of this call")]
fn remind<C: ClientContext>(client: &rdkafka::client::Client<C>, address: &str) {
    let address = std::ffi::CString::new(address).unwrap();
    // SAFETY: the client is alive, and copies the address.
    unsafe { rdkafka::bindings::rd_kafka_brokers_add(client.native_ptr(), address.as_ptr()) };
}

fn config(address: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", address)
        .set("reconnect.backoff.max.ms", "500")
        .set("retry.backoff.ms", "10");
    config
}
