use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::bootstrap::{Enrolment, Roster};
use crate::complaints::Complaints;
use crate::spring::number;
use crate::{Binder, Error, Result};

/// The longest that one request blocks, and so the longest between two signs of life.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// Asking for a topic that does not exist keeps the answer small.
pub(crate) const PROBE_TOPIC: &str = "ferroflow-probe";
const CALL_LIMIT: Duration = Duration::from_secs(10);
pub(crate) const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// The owner of a thread that waits for Kafka.
pub trait Watch: Send + Sync {
    /// Takes a sign of life, and tells whether the process is shutting down.
    fn is_stopping(&self) -> bool;
}

struct Shared {
    binder: Binder,
    complaints: Complaints,
    /// Asks for metadata and offsets. It reads uncommitted, to see true high watermarks.
    probe: Arc<BaseConsumer<Complaints>>,
    _probe_enrolment: Enrolment,
    roster: Roster,
    is_reachable: AtomicBool,
    /// During an outage, when it was last logged.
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
        let probe: Arc<BaseConsumer<_>> = config
            .set("isolation.level", "read_uncommitted")
            .create_with_context(complaints.clone())
            .map(Arc::new)
            .map_err(|error| Error::of("set up the Kafka client", &error))?;
        let roster = Roster::start(&binder.brokers);
        let shared = Shared {
            binder,
            complaints,
            _probe_enrolment: roster.enrol(probe.clone(), |probe| probe.client()),
            probe,
            roster,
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
        let metadata = self.probe().fetch_metadata(Some(PROBE_TOPIC), REQUEST_TIMEOUT);
        let answered = metadata.is_ok_and(|metadata| !metadata.brokers().is_empty());
        while self.probe().poll(Duration::from_millis(1)).is_some() {}
        self.shared.is_reachable.store(answered, Ordering::Relaxed);

        let brokers = &self.binder().brokers;
        let mut warned_at = self.shared.warned_at.lock().unwrap_or_else(PoisonError::into_inner);
        if answered {
            if warned_at.take().is_some() {
                tracing::info!("Kafka at {brokers} answers");
            }
            return true;
        }
        if warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
            *warned_at = Some(Instant::now());
            let complaint = self.shared.complaints.last();
            tracing::warn!("waiting for Kafka at {brokers}, which does not answer: {complaint}");
        }
        false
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
    pub(crate) fn bounded<T: Send + 'static>(
        &self,
        action: &str,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let ((done, result), began) = (mpsc::channel(), Instant::now());
        std::thread::spawn(move || done.send(call()));
        while began.elapsed() < CALL_LIMIT {
            if let Ok(result) = result.recv_timeout(REQUEST_TIMEOUT) {
                return Ok(result);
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

    pub(crate) fn roster(&self) -> &Roster {
        &self.shared.roster
    }

    pub(crate) fn complaints(&self) -> Complaints {
        self.shared.complaints.clone()
    }

    pub(crate) fn probe(&self) -> &BaseConsumer<Complaints> {
        &self.shared.probe
    }

    /// How soon new topics and partitions are to be noticed.
    pub(crate) fn refresh_interval(&self) -> Duration {
        number(&self.binder().clients.consumer, "topic.metadata.refresh.interval.ms")
            .map_or(Duration::MAX, Duration::from_millis)
    }

    pub(crate) fn consumer_config(&self) -> ClientConfig {
        self.binder().clients.consumer.clone()
    }
}
