use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use crate::{Binder, Error, Result};

/// The longest that one request blocks, and so the longest between two signs of life.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// The owner of a thread that waits for Kafka.
pub trait Watch: Send + Sync {
    /// Takes a sign of life, and tells whether the process is shutting down.
    fn is_stopping(&self) -> bool;
}

/// Takes what librdkafka has to say. A broker that is away makes it say a lot, so only the last
/// complaint is kept, for the cluster's own message.
#[derive(Clone, Default)]
pub(crate) struct Complaints(Arc<Mutex<String>>);

impl Complaints {
    pub fn note(&self, complaint: &str) {
        tracing::debug!("librdkafka: {complaint}");
        complaint.clone_into(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl ClientContext for Complaints {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        match facility {
            "FAIL" => self.note(line),
            // Reading goes on from the oldest record left, so records were missed.
            "OFFSET" if level as i32 <= RDKafkaLogLevel::Warning as i32 => tracing::warn!("{line}"),
            _ => tracing::debug!("librdkafka: {line}"),
        }
    }

    fn error(&self, _: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {reason}");
    }
}

impl ConsumerContext for Complaints {}

struct Shared {
    binder: Binder,
    complaints: Complaints,
    /// Asks for metadata and offsets. It reads uncommitted, to see true high watermarks.
    probe: BaseConsumer<Complaints>,
    is_reachable: AtomicBool,
    warned_at: Mutex<Option<Instant>>,
}

/// One thread's handle on the Kafka cluster.
#[derive(Clone)]
pub struct Cluster {
    shared: Arc<Shared>,
    watch: Arc<dyn Watch>,
}

impl Cluster {
    /// Returns at once, whether or not a broker answers.
    pub fn new(binder: Binder, watch: Arc<dyn Watch>) -> Result<Self> {
        let complaints = Complaints::default();
        let mut config = binder.settings.common(&binder.brokers);
        let probe = config
            .set("isolation.level", "read_uncommitted")
            .create_with_context(complaints.clone())
            .map_err(|error| Error::of("set up the Kafka client", &error))?;
        let shared = Shared {
            binder,
            complaints,
            probe,
            is_reachable: false.into(),
            warned_at: None.into(),
        };
        Ok(Self { shared: Arc::new(shared), watch })
    }

    /// A handle for another thread.
    pub fn watched_by(&self, watch: Arc<dyn Watch>) -> Self {
        Self { shared: self.shared.clone(), watch }
    }

    /// Whether a broker answered the last [`Cluster::check`].
    pub fn is_reachable(&self) -> bool {
        self.shared.is_reachable.load(Ordering::Relaxed)
    }

    /// Asks whether a broker answers, and logs its going and coming.
    pub fn check(&self) -> bool {
        self.is_stopping();
        // Any topic will do, and one that is missing keeps the answer small.
        let answered =
            self.probe().fetch_metadata(Some("ferroflow-probe"), REQUEST_TIMEOUT).is_ok();
        while self.probe().poll(Duration::from_millis(1)).is_some() {}
        self.shared.is_reachable.store(answered, Ordering::Relaxed);

        let brokers = &self.binder().brokers;
        let mut warned_at = self.shared.warned_at.lock().unwrap_or_else(PoisonError::into_inner);
        if answered && warned_at.take().is_some() {
            tracing::info!("Kafka at {brokers} answers");
        } else if !answered && warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
            *warned_at = Some(Instant::now());
            let complaint = self.shared.complaints.0.lock().unwrap_or_else(PoisonError::into_inner);
            tracing::warn!("waiting for Kafka at {brokers}, which does not answer: {complaint}");
        }
        answered
    }

    pub fn wait_for_broker(&self) -> Result<()> {
        self.persist(|| self.check().then_some(()).ok_or(Error::Transient(String::new())))
    }

    /// The offset after the last record of each partition, committed or not.
    pub fn end_offsets(&self, topic: &str, partitions: &[i32]) -> Result<Vec<i64>> {
        list_offsets(
            self.probe(),
            partitions.iter().map(|partition| (topic, *partition)),
            Offset::End,
        )
    }

    /// Repeats `attempt` for as long as it fails transiently.
    pub(crate) fn persist<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut warned_at = Instant::now();
        loop {
            if self.is_stopping() {
                return Err(Error::Stopped);
            }
            match attempt() {
                Err(Error::Transient(reason))
                    if warned_at.elapsed() >= WARNING_INTERVAL && self.is_reachable() =>
                {
                    warned_at = Instant::now();
                    tracing::warn!("{reason}; still trying");
                }
                Err(Error::Transient(_)) => std::thread::sleep(Duration::from_millis(50)),
                result => return result,
            }
        }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.watch.is_stopping()
    }

    pub(crate) fn binder(&self) -> &Binder {
        &self.shared.binder
    }

    pub(crate) fn complaints(&self) -> Complaints {
        self.shared.complaints.clone()
    }

    pub(crate) fn probe(&self) -> &BaseConsumer<Complaints> {
        &self.shared.probe
    }

    pub(crate) fn consumer_config(&self) -> ClientConfig {
        self.binder().settings.consumer(&self.binder().brokers)
    }
}

/// The first or the end offset of each partition, as `client`'s isolation level sees it.
pub(crate) fn list_offsets<'a>(
    client: &BaseConsumer<Complaints>,
    partitions: impl Iterator<Item = (&'a str, i32)>,
    edge: Offset,
) -> Result<Vec<i64>> {
    let failed = |error| Error::of("look up offsets", &error);
    let question = offset_list(partitions.map(|(topic, partition)| (topic, partition, edge)))?;
    if question.count() == 0 {
        return Ok(Vec::new());
    }
    let answer = client.offsets_for_times(question, REQUEST_TIMEOUT).map_err(failed)?;
    let offset = |element: &rdkafka::topic_partition_list::TopicPartitionListElem<'_>| {
        element.error().map_err(failed)?;
        let Offset::Offset(offset) = element.offset() else {
            return Err(Error::Transient(format!("`{}` has no offsets yet", element.topic())));
        };
        Ok(offset)
    };
    answer.elements().iter().map(offset).collect()
}

pub(crate) fn offset_list<'a>(
    offsets: impl Iterator<Item = (&'a str, i32, Offset)>,
) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (topic, partition, offset) in offsets {
        let added = list.add_partition(topic, partition).set_offset(offset);
        added.map_err(|error| Error::Fatal(format!("bad offset for `{topic}`: {error}")))?;
    }
    Ok(list)
}
