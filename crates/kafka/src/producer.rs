use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use ferroflow_message::Message;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::DeliveryResult;
use rdkafka::producer::{Producer as _, ProducerContext, PurgeConfig};
use rdkafka::{ClientContext, Message as _};

use crate::cluster::{REQUEST_TIMEOUT, WARNING_INTERVAL};
use crate::complaints::Complaints;
use crate::detached::Detached;
use crate::native::{self, NativeProducer};
use crate::postponed::Postponed;
use crate::spring::number;
use crate::window::Window;
use crate::{Cluster, Consumer, Error, Result, Topic};

/// A transaction that a dead process left open holds up its readers for this long.
const TRANSACTION_TIMEOUT_MS: u64 = 10_000;
const OFFSETS_TIMEOUT: Duration = Duration::from_secs(8);
const QUEUE_BYTES: usize = 8 << 20;
/// How long outputs may take to be acknowledged once the process is shutting down.
const DRAIN_LIMIT: Duration = Duration::from_secs(10);

/// The group fences former owners, so a transactional id need only be unique.
static PROCESS_ID: LazyLock<uuid::Uuid> = LazyLock::new(uuid::Uuid::new_v4);

struct Context {
    complaints: Complaints,
    /// The first delivery that has failed.
    failure: OnceLock<Error>,
}

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.complaints.log(level, facility, line);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.complaints.error(error, reason);
    }
}

impl ProducerContext for Context {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, record)) = result {
            let action = || format!("write to topic `{}`", record.topic());
            self.failure.get_or_init(|| Error::of(action(), error));
        }
    }
}

struct Wait {
    warned_at: Instant,
    stopping_since: Option<Instant>,
}

/// An idempotent producer, which for exactly-once delivery writes in transactions.
///
/// After any error, drop it and open another: that settles a transaction in doubt, where
/// aborting could itself be in doubt.
pub struct Producer {
    cluster: Cluster,
    native: Detached<NativeProducer<Context>>,
    topics: Vec<Topic>,
    window: Window,
    postponed: Option<Postponed>,
    is_transactional: bool,
    has_uncommitted: bool,
}

impl Producer {
    /// A producer for `topics`. With `transactions`, a name unique within this process, it
    /// waits until the cluster has accepted it.
    pub fn open(cluster: &Cluster, topics: &[Topic], transactions: Option<&str>) -> Result<Self> {
        let mut config = cluster.binder().clients.producer.clone();
        let limits = || topics.iter().map(|topic| topic.max_bytes);
        let largest = limits().max().unwrap_or(0).clamp(1_000_000, 1_000_000_000);
        let smallest = limits().min().unwrap_or(largest).saturating_sub(1024).clamp(1, 1_000_000);
        // librdkafka does not split a batch that the broker finds too large.
        let batch_size = number(&config, "batch.size").unwrap_or(smallest);
        let batch_size = smallest.min(batch_size);
        config.set("batch.size", batch_size.to_string());
        let linger = number(&config, "linger.ms").map(Duration::from_millis);
        config.set("message.max.bytes", largest.to_string());
        config.set("queue.buffering.max.kbytes", (QUEUE_BYTES.max(2 * largest) >> 10).to_string());
        if let Some(name) = transactions {
            let prefix = cluster.binder().transaction_prefix.as_deref().unwrap_or_default();
            config.set("transactional.id", format!("{prefix}{name}-{}", *PROCESS_ID));
            let timeout =
                number(&config, "transaction.timeout.ms").unwrap_or(TRANSACTION_TIMEOUT_MS);
            config.set("transaction.timeout.ms", timeout.to_string());
            // librdkafka refuses a request that could outlast its transaction, and Java does not.
            let request = number(&config, "socket.timeout.ms").unwrap_or(timeout).min(timeout);
            config.set("socket.timeout.ms", request.to_string());
            // Or looking up a coordinator that has moved may wait for a connection that nothing opens.
            config.set("enable.sparse.connections", "false");
        } else {
            config.set("message.timeout.ms", "0");
        }
        config.set("delivery.report.only.error", "true");
        // Looking up a topic must not create it.
        config.set("allow.auto.create.topics", "false");
        let context = Context { complaints: cluster.complaints(), failure: OnceLock::new() };
        let client = config
            .create_with_context(context)
            .map_err(|error| Error::of("set up the Kafka producer", &error))?;
        let native = NativeProducer::new(client);
        let enrolment = cluster.roster().enrol(native.client.clone(), |it| it.client());
        let producer = Self {
            cluster: cluster.clone(),
            native: Detached::new(native, enrolment),
            topics: topics.into(),
            window: Window::new(linger, batch_size),
            postponed: None,
            is_transactional: transactions.is_some(),
            has_uncommitted: false,
        };
        if producer.is_transactional {
            producer.init_transactions()?;
        }
        Ok(producer)
    }

    fn init_transactions(&self) -> Result<()> {
        let refusal = |reason: &str| {
            Error::Fatal(format!(
                "exactly-once delivery needs Kafka transactions, and the cluster cannot give them: {reason}. Mend that, or set --delivery=at-least-once"
            ))
        };
        self.cluster.persist(|| {
            let Err(error) = self.native.client.init_transactions(REQUEST_TIMEOUT) else {
                return Ok(());
            };
            match Error::of("start transactions", &error) {
                Error::Fatal(reason) => Err(refusal(&reason)),
                Error::Transient(reason) if !is_retriable(&error) => Err(Error::Fatal(reason)),
                waiting => Err(self
                    .cluster
                    .admin()?
                    .transaction_obstacle()
                    .map_or(waiting, |reason| refusal(&reason))),
            }
        })
    }

    /// From now on, what is sent waits in memory for the commit, so that no transaction is open,
    /// and timing out, while the caller is slow.
    pub fn postpone_sends(&mut self) {
        self.postponed = Some(Postponed::default());
    }

    fn send_postponed(&mut self) -> Result<()> {
        let postponed = self.postponed.as_mut().map(std::mem::take).unwrap_or_default();
        postponed
            .iter()
            .try_for_each(|(topic, partition, message)| self.enqueue(topic, partition, message))
    }

    /// Queues the message, after waiting for room: so a slow output slows the input.
    pub fn send(
        &mut self,
        topic: &str,
        partition: Option<i32>,
        message: Message<'_>,
    ) -> Result<()> {
        if let Some(postponed) = &mut self.postponed {
            postponed.push(topic, partition, message);
            return Ok(());
        }
        self.enqueue(topic, partition, message)
    }

    pub fn has_uncommitted(&self) -> bool {
        self.has_uncommitted || self.postponed.as_ref().is_some_and(|it| !it.is_empty())
    }

    fn enqueue(&mut self, topic: &str, partition: Option<i32>, message: Message<'_>) -> Result<()> {
        self.begin()?;
        let share =
            partition.map_or_else(|| self.likely_partition(topic, message), |it| it as usize);
        if !self.window.has_room(share, message) {
            self.flush()?;
        }
        self.window.add(share, message);
        let mut wait = None;
        loop {
            match self.native.send(topic, partition, message) {
                Ok(()) => return Ok(()),
                Err(Code::QueueFull) => {
                    native::flush(self.native.client.client(), Duration::from_millis(1));
                    self.keep_waiting(&mut wait)?;
                }
                Err(code) => {
                    self.check_deliveries()?;
                    return Err(Error::coded(format!("write to topic `{topic}`"), code, code));
                }
            }
        }
    }

    /// Records with no key stick to one partition for a while, so they count as one's.
    fn likely_partition(&self, topic: &str, message: Message<'_>) -> usize {
        let topic = self.topics.iter().find(|known| &*known.name == topic);
        let keyed = message.key.zip(topic);
        keyed.map_or(0, |(key, topic)| native::partition_of(key, topic.partitions))
    }

    fn begin(&mut self) -> Result<()> {
        if self.is_transactional && !self.has_uncommitted {
            self.native
                .client
                .begin_transaction()
                .map_err(|error| Error::of("begin a transaction", &error))?;
        }
        self.has_uncommitted = true;
        Ok(())
    }

    /// Waits until the broker has acknowledged all that was sent.
    fn flush(&mut self) -> Result<()> {
        self.window.clear();
        let mut wait = None;
        while !native::flush(self.native.client.client(), Duration::from_millis(250)) {
            self.keep_waiting(&mut wait)?;
        }
        self.check_deliveries()
    }

    /// Whether records are queued that readers could see before the commit.
    pub fn is_lingering(&self) -> bool {
        !self.is_transactional && !self.window.is_empty()
    }

    /// Keeps what is sent from now on from being stored without what was sent so far.
    pub fn barrier(&mut self) -> Result<()> {
        self.send_postponed()?;
        if self.is_transactional { Ok(()) } else { self.flush() }
    }

    /// Commits all that was sent, and with it or after it, the offsets of `input`.
    pub fn commit(&mut self, input: Option<&mut Consumer>) -> Result<()> {
        self.send_postponed()?;
        match &input {
            Some(input) if self.is_transactional => {
                self.begin()?;
                self.flush()?;
                self.send_offsets(input)?;
            }
            Some(input) => self.flush().and_then(|()| input.commit_offsets())?,
            None => self.flush()?,
        }
        if self.is_transactional && self.has_uncommitted {
            self.commit_transaction()?;
        }
        self.has_uncommitted = false;
        input.into_iter().for_each(Consumer::note_commit);
        Ok(())
    }

    /// librdkafka ignores the timeout while it waits for a connection to look up the group's
    /// coordinator.
    fn send_offsets(&self, input: &Consumer) -> Result<()> {
        let (client, offsets, membership) =
            (self.native.client.clone(), input.offsets()?, input.membership()?);
        let send =
            move || client.send_offsets_to_transaction(&offsets, &membership, OFFSETS_TIMEOUT);
        self.cluster
            .bounded("commit offsets", send)?
            .map_err(|error| Error::of("commit offsets", &error))
    }

    /// A call that timed out goes on in the background, and calling again takes it up.
    fn commit_transaction(&self) -> Result<()> {
        let mut wait = None;
        loop {
            match self.native.client.commit_transaction(REQUEST_TIMEOUT) {
                Err(error) if is_retriable(&error) => self.keep_waiting(&mut wait)?,
                result => return result.map_err(|error| Error::of("commit a transaction", &error)),
            }
        }
    }

    fn keep_waiting(&self, wait: &mut Option<Wait>) -> Result<()> {
        let Wait { warned_at, stopping_since } =
            wait.get_or_insert_with(|| Wait { warned_at: Instant::now(), stopping_since: None });
        // librdkafka tries again in silence. A cluster that is away is reported elsewhere.
        if warned_at.elapsed() >= WARNING_INTERVAL && self.cluster.is_reachable() {
            *warned_at = Instant::now();
            let topics = Vec::from_iter(self.topics.iter().map(|topic| &*topic.name)).join(", ");
            tracing::warn!(
                "Kafka has yet to take what was written to [{topics}]. Has a partition no leader, or too few replicas in sync?"
            );
        }
        if self.cluster.is_stopping()
            && stopping_since.get_or_insert_with(Instant::now).elapsed() > DRAIN_LIMIT
        {
            return Err(Error::Stopped);
        }
        self.check_deliveries()
    }

    fn check_deliveries(&self) -> Result<()> {
        self.native.client.context().failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Drop for Producer {
    /// Nothing that is queued may be sent after a successor has begun.
    fn drop(&mut self) {
        self.native.client.purge(PurgeConfig::default().queue().inflight().non_blocking());
    }
}

fn is_retriable(error: &KafkaError) -> bool {
    matches!(error, KafkaError::Transaction(error) if error.is_retriable())
}
