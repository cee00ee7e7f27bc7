use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use crate::complaints::Complaints;
use crate::{Binder, Error, Result};

/// The longest that one request blocks, and so the longest between two signs of life.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// Asking for a topic that does not exist keeps the answer small.
pub(crate) const PROBE_TOPIC: &str = "ferroflow-probe";
const CALL_LIMIT: Duration = Duration::from_secs(10);
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// The owner of a thread that waits for Kafka.
pub trait Watch: Send + Sync {
    /// Takes a sign of life, and tells whether the process is shutting down.
    fn is_stopping(&self) -> bool;
}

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
        // This keeps OpenSSL from cleaning up at exit, under threads that still use it.
        openssl::init();
        let complaints = Complaints::default();
        let mut config = binder.clients.admin.clone();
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
        let answered = self.probe().fetch_metadata(Some(PROBE_TOPIC), REQUEST_TIMEOUT).is_ok();
        while self.probe().poll(Duration::from_millis(1)).is_some() {}
        self.shared.is_reachable.store(answered, Ordering::Relaxed);

        let brokers = &self.binder().brokers;
        let mut warned_at = self.shared.warned_at.lock().unwrap_or_else(PoisonError::into_inner);
        if answered && warned_at.take().is_some() {
            tracing::info!("Kafka at {brokers} answers");
        } else if !answered && warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
            *warned_at = Some(Instant::now());
            let complaint = self.shared.complaints.last();
            tracing::warn!("waiting for Kafka at {brokers}, which does not answer: {complaint}");
        }
        answered
    }

    /// Waits for a broker that is away, but not for one that refuses this client.
    pub fn wait_for_broker(&self) -> Result<()> {
        let Binder { brokers, clients, .. } = self.binder();
        self.persist(|| match self.check() {
            true => Ok(()),
            false => Err(match self.shared.complaints.refusal(&clients.admin) {
                Some(cause) => {
                    Error::Fatal(format!("cannot connect to Kafka at {brokers}: {cause}"))
                }
                None => Error::Transient(String::new()),
            }),
        })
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

    /// Makes a call that librdkafka may never return from, on a thread of its own.
    /// `meanwhile` runs now and then during the wait.
    pub(crate) fn bounded<T: Send + 'static>(
        &self,
        action: &str,
        call: impl FnOnce() -> T + Send + 'static,
        meanwhile: impl Fn(),
    ) -> Result<T> {
        let ((done, result), began) = (mpsc::channel(), Instant::now());
        std::thread::spawn(move || done.send(call()));
        while began.elapsed() < CALL_LIMIT {
            match result.recv_timeout(Duration::from_millis(200)) {
                Ok(result) => return Ok(result),
                Err(_) => meanwhile(),
            }
            self.is_stopping();
        }
        Err(Error::Transient(format!("cannot {action}: Kafka does not answer")))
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
        self.binder().clients.consumer.clone()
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
