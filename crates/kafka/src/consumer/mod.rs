//! Membership of a consumer group, and the offsets that go with it.

mod claim;
mod coverage;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferroflow_message::Batch;
use rdkafka::consumer::{CommitMode, Consumer as _, ConsumerGroupMetadata};
use rdkafka::{Offset, TopicPartitionList};

use self::coverage::Coverage;
use crate::limits::Limits;
use crate::offsets::offset_list;
use crate::reader::{Read, Reader};
use crate::subscription::Subscribed;
use crate::{Cluster, Error, InputBinding, Presence, Result, Start};

/// Longer than a rebalance usually waits for a member that has gone.
const JOIN_LIMIT: Duration = Duration::from_secs(75);
/// Once nobody reads a topic, a live group's offsets for it expire by their last commit.
const RECOMMIT_INTERVAL: Duration = Duration::from_secs(3600);
const CLOSE_LIMIT: Duration = Duration::from_secs(3);

/// A partition that the group has given to this consumer.
#[derive(Clone, Debug)]
pub struct Owned {
    pub topic: Arc<str>,
    pub partition: i32,
    /// A number for the topic and partition that all members agree on.
    pub lane: i64,
    /// The offset after all that was handed out. The next commit stores it.
    pub next: i64,
    /// Text that is committed along with the offset.
    pub note: String,
    pub committed: Option<i64>,
    /// How many offsets after the committed one had been deleted when it was claimed.
    pub missed: i64,
}

impl Owned {
    fn place(&self) -> (&str, i32) {
        (&self.topic, self.partition)
    }
}

pub enum Polled {
    Nothing,
    /// A partition has been read to its end.
    End,
    /// The batch holds records of this lane.
    Records(i64),
    /// There are partitions to [`Consumer::claim`]. The group waits for [`Consumer::halt`].
    Assigned,
    /// The group waits for [`Consumer::release`]. Until then a commit can still succeed.
    /// This comes between any two assignments.
    Revoked,
}

/// A member of a consumer group.
///
/// It keeps its own offsets, since librdkafka's can be stale after a rewind. Partitions that it
/// is assigned are read only from [`Consumer::start`] on, so that state can be restored first.
pub struct Consumer {
    cluster: Cluster,
    reader: Reader,
    group: String,
    /// Since when the consumer has been waiting for an assignment.
    waiting_since: Option<Instant>,
    subscribed: Subscribed,
    coverage: Coverage,
    start: Start,
    /// With `resetOffsets`, the lanes that have been committed since their reset.
    rewound: Option<BTreeSet<i64>>,
    limits: Limits,
    is_reading: bool,
    owned: Vec<Owned>,
    committed_at: Option<Instant>,
    /// The generation that `owned` was given in. The broker fences commits from any other.
    membership: Option<Arc<ConsumerGroupMetadata>>,
}

impl Consumer {
    /// A pattern never matches `own_topics`.
    pub fn join(
        cluster: &Cluster,
        binding: &InputBinding,
        group: &str,
        own_topics: Vec<String>,
    ) -> Result<Self> {
        Ok(Self {
            cluster: cluster.clone(),
            reader: open_member(cluster, group)?,
            subscribed: Subscribed::new(cluster, binding.subscription.clone(), own_topics),
            coverage: Coverage::new(cluster),
            group: group.into(),
            waiting_since: Some(Instant::now()),
            start: binding.start,
            rewound: binding.resets_offsets.then(BTreeSet::new),
            owned: Vec::new(),
            committed_at: None,
            membership: None,
            limits: Limits::new(binding.max_rate),
            is_reading: false,
        })
    }

    pub fn poll(&mut self, timeout: Duration, batch: &mut Batch) -> Result<Polled> {
        if let Some(topic) = self.coverage.poll(&self.cluster, &self.group) {
            tracing::info!("topic {topic} has new partitions; asking for a rebalance");
            // Only the leader is heeded. Leaving would do for any member, but would move state.
            self.subscribed.subscribe(&self.reader.native.client)?;
        }
        self.subscribed.refresh(&self.cluster, &self.reader.native.client)?;
        if self.waiting_since.is_some_and(|since| since.elapsed() > JOIN_LIMIT) {
            self.join_anew()?;
        }
        if self.limits.renew() && self.is_reading {
            self.start()?;
        }
        Ok(match self.reader.read(timeout, batch)? {
            Read::Nothing => Polled::Nothing,
            Read::Records { next } => {
                let topic = batch.topic.clone().unwrap_or_default();
                self.admit(&topic, batch.partition, next, batch)?
                    .map_or(Polled::Nothing, Polled::Records)
            }
            // This steps over transaction markers, so that a group that has read all shows no lag.
            Read::End { topic, partition, next } => {
                batch.clear();
                self.admit(&topic, partition, next, batch)?;
                Polled::End
            }
            // librdkafka joins again, and revokes nothing, if a topic changes while an assignment
            // awaits its answer. What was read under that one must not be committed under this.
            assigned @ Read::Assigned(_) if self.waiting_since.is_none() => {
                self.reader.put_back(assigned);
                Polled::Revoked
            }
            Read::Assigned(partitions) => {
                self.waiting_since = None;
                self.coverage.note_rebalance();
                self.membership = self.reader.native.membership().map(Arc::new);
                let own = |(topic, partition): (String, i32)| {
                    let lane = self.subscribed.lane(&topic, partition);
                    Owned {
                        topic: topic.into(),
                        partition,
                        lane,
                        next: 0,
                        note: String::new(),
                        committed: None,
                        missed: 0,
                    }
                };
                self.owned = partitions.into_iter().map(own).collect();
                Polled::Assigned
            }
            Read::Revoked => Polled::Revoked,
        })
    }

    /// A client that first meets a broker that is still starting can stay outside its group for good.
    fn join_anew(&mut self) -> Result<()> {
        self.waiting_since = Some(Instant::now());
        if self.cluster.is_reachable() && !self.subscribed.topics.is_empty() {
            tracing::warn!(
                "group {} has given no assignment for {} s; joining it anew",
                self.group,
                JOIN_LIMIT.as_secs()
            );
            self.reader = open_member(&self.cluster, &self.group)?;
            self.subscribed.forget();
        }
        Ok(())
    }

    /// Cuts `batch`, which reaches up to `next`, to what its lane may give, and moves the lane on.
    fn admit(
        &mut self,
        topic: &str,
        partition: i32,
        next: i64,
        batch: &mut Batch,
    ) -> Result<Option<i64>> {
        let Some(owned) = self.owned.iter_mut().find(|owned| owned.place() == (topic, partition))
        else {
            return Ok(None);
        };
        if self.limits.allowance(owned.lane) == 0 {
            return Ok(None);
        }
        owned.next = self.limits.cut(owned.lane, batch, next).max(owned.next);
        if self.limits.allowance(owned.lane) == 0 {
            let list = offset_list([(topic, partition, Offset::Invalid)].into_iter())?;
            self.reader
                .native
                .client
                .pause(&list)
                .map_err(|error| Error::of("pause reading", &error))?;
        }
        Ok(Some(owned.lane))
    }

    pub fn limit_batches(&mut self, records: usize) {
        self.reader.batch_limit = records;
    }

    pub fn presence(&self) -> Presence {
        Presence(Arc::downgrade(&self.reader.native.client))
    }

    /// Whether the input is a pattern that no topic fits.
    pub fn matches_nothing(&self) -> bool {
        self.subscribed.matches_nothing()
    }

    pub fn owned(&self) -> &[Owned] {
        &self.owned
    }

    pub fn owned_mut(&mut self) -> &mut [Owned] {
        &mut self.owned
    }

    /// Reads each owned partition from its `next`.
    pub fn start(&mut self) -> Result<()> {
        let offsets = self.list(|owned| Offset::Offset(owned.next))?;
        // First, since librdkafka drops whichever of two racing requests has the older version.
        if self.limits.has_rate() {
            let resumed = self.reader.native.client.resume(&offsets);
            resumed.map_err(|error| Error::of("resume reading", &error))?;
        }
        self.is_reading = true;
        self.assign(&offsets)
    }

    /// Stops reading, and drops what was fetched. The partitions stay owned.
    pub fn halt(&mut self) -> Result<()> {
        self.is_reading = false;
        self.assign(&TopicPartitionList::new())
    }

    pub fn release(&mut self) -> Result<()> {
        self.owned.clear();
        self.is_reading = false;
        self.waiting_since = Some(Instant::now());
        self.membership = None;
        self.reader
            .native
            .client
            .unassign()
            .map_err(|error| Error::Fatal(format!("cannot give up partitions: {error}")))
    }

    fn assign(&mut self, partitions: &TopicPartitionList) -> Result<()> {
        self.reader.discard();
        self.reader
            .native
            .client
            .assign(partitions)
            .map_err(|error| Error::Fatal(format!("cannot take partitions: {error}")))
    }

    /// How far the partition's log reaches beyond `next`, as of the last fetch.
    pub fn lag(&self, owned: &Owned) -> Option<i64> {
        Some(
            (self.reader.native.high_watermark(&owned.topic, owned.partition)? - owned.next).max(0),
        )
    }

    /// The lanes that have nothing left to read. The broker is asked, since the last fetch may
    /// be old; a partition that an open transaction holds up is not among them.
    pub fn caught_up_lanes(&self) -> Vec<i64> {
        let asked: Vec<_> = self.owned.iter().filter(|owned| self.lag(owned) == Some(0)).collect();
        let partitions = asked.iter().map(|owned| owned.place());
        let ends = self.cluster.ends(partitions).unwrap_or_default();
        asked
            .iter()
            .zip(ends)
            .filter(|(owned, end)| owned.next >= *end)
            .map(|(owned, _)| owned.lane)
            .collect()
    }

    /// From now on, reads no further than where each owned partition ends at the first such
    /// call. Tells whether all have been read that far.
    pub fn reaches_present_ends(&mut self) -> Result<bool> {
        let new = Vec::from_iter(
            self.owned.iter().filter(|owned| !self.limits.ends.contains_key(&owned.lane)),
        );
        let ends = self.cluster.ends(new.iter().map(|owned| owned.place()))?;
        self.limits.ends.extend(new.iter().map(|owned| owned.lane).zip(ends));
        Ok(self
            .owned
            .iter()
            .all(|owned| self.limits.ends.get(&owned.lane).is_some_and(|end| owned.next >= *end)))
    }

    pub fn has_uncommitted(&self) -> bool {
        let is_stale = self.committed_at.is_none_or(|at| at.elapsed() >= RECOMMIT_INTERVAL);
        self.owned.iter().any(|owned| is_stale || owned.committed != Some(owned.next))
    }

    /// Leaves the group, so that the others need not wait for this member's session to end.
    pub fn close(self) {
        let (client, began) = (&self.reader.native.client, Instant::now());
        if client.close_queue().is_ok() {
            while !client.closed() && began.elapsed() < CLOSE_LIMIT {
                client.poll(Duration::from_millis(5));
            }
        }
    }

    /// Every owned partition's offset, moved or not: a transaction is fenced only through the
    /// offsets that it carries, and one that a timer began may have read nothing.
    pub(crate) fn offsets(&self) -> Result<TopicPartitionList> {
        let list = self.list(|owned| Offset::Offset(owned.next))?;
        for (mut element, owned) in list.elements().into_iter().zip(&self.owned) {
            element.set_metadata(&owned.note);
        }
        Ok(list)
    }

    pub(crate) fn membership(&self) -> Result<Arc<ConsumerGroupMetadata>> {
        self.membership.clone().ok_or(Error::Transient("the group has dropped this member".into()))
    }

    pub(crate) fn commit_offsets(&self) -> Result<()> {
        let (client, offsets) = (self.reader.native.client.clone(), self.offsets()?);
        let committed = self
            .cluster
            .bounded("commit offsets", move || client.commit(&offsets, CommitMode::Sync))?;
        committed.map_err(|error| Error::of("commit offsets", &error))
    }

    pub(crate) fn note_commit(&mut self) {
        self.committed_at = Some(Instant::now());
        self.owned.iter_mut().for_each(|owned| owned.committed = Some(owned.next));
        self.rewound
            .iter_mut()
            .for_each(|rewound| rewound.extend(self.owned.iter().map(|owned| owned.lane)));
    }

    fn list(&self, offset: impl Fn(&Owned) -> Offset) -> Result<TopicPartitionList> {
        offset_list(self.owned.iter().map(|owned| (&*owned.topic, owned.partition, offset(owned))))
    }
}

fn open_member(cluster: &Cluster, group: &str) -> Result<Reader> {
    // Left to itself, librdkafka would step over deleted records.
    Reader::open(
        cluster,
        cluster.consumer_config().set("group.id", group).set("auto.offset.reset", "error"),
    )
}
