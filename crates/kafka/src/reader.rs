//! Turns a consumer's events into batches.

use std::time::Duration;

use ferroflow_message::Batch;
use rdkafka::ClientConfig;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;

use crate::complaints::Complaints;
use crate::detached::Detached;
use crate::native::{Event, NativeConsumer};
use crate::{Cluster, Error, Result};

pub(crate) enum Read {
    Nothing,
    /// The batch holds records of one partition, up to the offset `next`.
    Records {
        next: i64,
    },
    End {
        topic: String,
        partition: i32,
        next: i64,
    },
    Assigned(Vec<(String, i32)>),
    Revoked,
}

pub(crate) struct Reader {
    pub native: Detached<NativeConsumer<Complaints>>,
    cluster: Cluster,
    /// The most records that a batch gets.
    pub batch_limit: usize,
    /// The event that ended the last batch. If it is a record, `ahead` holds it.
    deferred: Option<Result<Read>>,
    ahead: Batch,
}

impl Reader {
    pub fn open(cluster: &Cluster, config: &ClientConfig) -> Result<Self> {
        let client = config.create_with_context(cluster.complaints());
        let client = client.map_err(|error| Error::of("set up the Kafka consumer", &error))?;
        let native =
            NativeConsumer::new(client).ok_or(Error::Fatal("a consumer needs a group".into()))?;
        let enrolment = cluster.roster().enrol(native.client.clone(), |it| it.client());
        Ok(Self {
            native: Detached::new(native, enrolment),
            cluster: cluster.clone(),
            batch_limit: usize::MAX,
            deferred: None,
            ahead: Batch::default(),
        })
    }

    /// Forgets what was read ahead, for a new assignment. A rebalance must still be answered.
    pub fn discard(&mut self) {
        self.deferred.take_if(|read| matches!(read, Ok(Read::Records { .. } | Read::End { .. })));
    }

    /// Makes the next read give the rebalance that the last one did.
    pub fn put_back(&mut self, rebalance: Read) {
        self.deferred = Some(Ok(rebalance));
    }

    /// Waits up to `timeout` for an event, and then takes only the records that are at hand.
    pub fn read(&mut self, timeout: Duration, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        let mut last = None;
        match self.deferred.take() {
            Some(Ok(Read::Records { next })) => {
                std::mem::swap(batch, &mut self.ahead);
                last = Some(next);
            }
            Some(other) => return other,
            None => {}
        }
        while self.deferred.is_none() && !batch.is_full() && batch.len() < self.batch_limit {
            let timeout = if last.is_none() { timeout } else { Duration::ZERO };
            let polled = self.native.poll(timeout, |event| match event {
                Event::Record(message) => {
                    let origin = message.origin;
                    let follows = batch.partition == origin.partition
                        && batch.topic.as_deref() == origin.topic;
                    if follows {
                        batch.push(message);
                        last = Some(origin.offset + 1);
                        return None;
                    }
                    self.ahead.clear();
                    self.ahead.partition = origin.partition;
                    if self.ahead.topic.as_deref() != origin.topic {
                        self.ahead.topic = origin.topic.map(Into::into);
                    }
                    self.ahead.push(message);
                    Some(Ok(Read::Records { next: origin.offset + 1 }))
                }
                Event::End { topic, partition, offset } => {
                    Some(Ok(Read::End { topic: topic.into(), partition, next: offset }))
                }
                Event::Assigned(partitions) => Some(Ok(Read::Assigned(partitions))),
                Event::Revoked => Some(Ok(Read::Revoked)),
                Event::Failed { code, reason } => {
                    match Error::coded("read from Kafka", code, reason) {
                        // librdkafka itself retries all but these.
                        Error::Transient(reason) if code == Code::Fatal => {
                            Some(Err(Error::Fatal(reason)))
                        }
                        // The offset has fallen off the log. Claiming it again tells how far.
                        transient if code == Code::AutoOffsetReset => Some(Err(transient)),
                        Error::Transient(_) => {
                            self.cluster.complaints().note(reason);
                            None
                        }
                        fatal => Some(Err(fatal)),
                    }
                }
                Event::Other => None,
            });
            let Some(deferred) = polled else { break };
            self.deferred = deferred;
        }
        match last {
            Some(next) => Ok(Read::Records { next }),
            None if self.deferred.is_some() => self.read(timeout, batch),
            None => Ok(Read::Nothing),
        }
    }
}
