//! Keeps a keeper's state in step with its changelog topic, and its shuffle topic short.

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use ferroflow_app::{Batch, Message, Millis};
use ferroflow_kafka::{Cluster, Owned, Producer, Scan, Topic};

use super::TICK;
use crate::halt::Result;
use crate::stages::Keeper;
use crate::wall_clock;

/// Kafka drops tombstones after a day by default. State this old might have missed some.
const MAX_STALENESS: Millis = 3_600_000;
const LOOK_UP_INTERVAL: Duration = Duration::from_secs(1);
const LOG_INTERVAL: Duration = Duration::from_secs(5);
/// By now the broker has aborted any transaction that a crash left open.
const STUCK_AFTER: Duration = Duration::from_secs(30);
const LAST_PURGE_LIMIT: Duration = Duration::from_secs(3);
const PURGE_INTERVAL: Duration = Duration::from_secs(30);

struct Restoration {
    reader: Scan,
    records: u64,
    began: Instant,
    /// When progress was last logged, and how much was left then.
    logged: (Instant, i64),
}

pub struct Changelog {
    cluster: Cluster,
    group: String,
    topic: Topic,
    shuffle: Topic,
    /// For each partition in the store, a changelog offset that it is complete up to. It may hold
    /// later records too, which do no harm when they are applied again.
    offsets: BTreeMap<i32, i64>,
    /// What `offsets` will be if the open transaction commits.
    ends: Vec<i64>,
    /// Whether anything has been written since the ends were last looked up.
    has_grown: bool,
    looked_up_at: Instant,
    /// When the store was last known to be current, by the wall clock.
    current_at: Millis,
    restoration: Option<Restoration>,
    /// The shuffle offsets that are committed, and not purged yet.
    processed: Vec<(i32, i64)>,
    purged: Vec<(i32, i64)>,
    purged_at: Instant,
    purge: Option<JoinHandle<()>>,
}

impl Changelog {
    pub fn new(cluster: Cluster, group: String, topic: Topic, shuffle: Topic) -> Self {
        Self {
            cluster,
            group,
            topic,
            shuffle,
            offsets: BTreeMap::new(),
            ends: Vec::new(),
            has_grown: false,
            looked_up_at: Instant::now(),
            current_at: 0,
            restoration: None,
            processed: Vec::new(),
            purged: Vec::new(),
            purged_at: Instant::now(),
            purge: None,
        }
    }

    /// Drops the state of partitions that have moved away. One that stayed only catches up.
    ///
    /// The input must be claimed first: that waits until its former owner's transaction is decided.
    pub fn begin_restore(&mut self, keeper: &mut Keeper, owned: &[Owned]) -> Result<()> {
        self.ends.clear();
        if wall_clock() - self.current_at > MAX_STALENESS {
            self.offsets.clear();
            self.current_at = wall_clock();
        }
        self.offsets.retain(|partition, _| owned.iter().any(|owned| owned.partition == *partition));
        keeper.store.retain(|partition| self.offsets.contains_key(&partition))?;
        for owned in owned {
            self.offsets.entry(owned.partition).or_insert(0);
        }
        let reader = Scan::begin(&self.cluster, &self.group, &self.topic.name, &self.offsets)?;
        // One that a rebalance has cut short goes on counting.
        let (records, began) =
            self.restoration.take().map_or((0, Instant::now()), |it| (it.records, it.began));
        self.restoration =
            Some(Restoration { reader, records, began, logged: (Instant::now(), i64::MAX) });
        Ok(())
    }

    /// Restores one batch, so that the caller can go on answering the group. Tells if that was all.
    pub fn restore_some(&mut self, keeper: &mut Keeper, batch: &mut Batch) -> Result<bool> {
        let Some(Restoration { reader, records, began, logged }) = &mut self.restoration else {
            return Ok(true);
        };
        if let Some((partition, next)) = reader.read(TICK, batch)? {
            let state = keeper.store.partition(partition);
            batch.iter().try_for_each(|record| {
                state.apply(record.key.unwrap_or_default(), record.payload)
            })?;
            keeper.store.commit()?;
            self.offsets.insert(partition, next);
            *records += batch.len() as u64;
            keeper.meter.restored.inc_by(batch.len() as u64);
        }
        let (name, remaining) = (&self.topic.name, reader.remaining());
        keeper.meter.restore_remaining.set(remaining);
        if remaining == 0 {
            tracing::info!(
                "restored {records} records in {} ms from {name}",
                began.elapsed().as_millis()
            );
            keeper.measure();
            self.restoration = None;
        } else if logged.1 == i64::MAX || logged.0.elapsed() >= LOG_INTERVAL {
            if remaining == logged.1 && began.elapsed() >= STUCK_AFTER {
                tracing::warn!(
                    "restoring from {name} is held up, {remaining} offsets from its end. If the broker answers, look for a hanging transaction with `kafka-transactions.sh find-hanging`"
                );
            } else {
                tracing::info!(
                    "restoring from {name}: {records} records read, {remaining} offsets to go"
                );
            }
            *logged = (Instant::now(), remaining);
        }
        Ok(remaining == 0)
    }

    /// Sends the open transaction's changes.
    pub fn write(
        &mut self,
        keeper: &mut Keeper,
        owned: &[Owned],
        producer: &mut Producer,
    ) -> Result<()> {
        self.look_up_ends();
        let mut is_first = true;
        for Owned { partition, next, .. } in owned {
            let state = keeper.store.partition(*partition);
            if !state.has_changes() {
                continue;
            }
            if std::mem::take(&mut is_first) {
                // A key that is stored as seen while its output is lost would lose the record.
                producer.barrier()?;
                self.has_grown = true;
            }
            state.set_position(*next);
            state.changes(|key, payload| {
                let record = Message { key: Some(key), payload, ..Message::default() };
                producer.send(&self.topic.name, Some(*partition), record)
            })?;
        }
        Ok(())
    }

    /// A delivery report for each record would tell the offsets too, but costs a tenth of the CPU.
    fn look_up_ends(&mut self) {
        if self.has_grown && self.looked_up_at.elapsed() >= LOOK_UP_INTERVAL {
            let partitions = self.offsets.keys().map(|partition| (&*self.topic.name, *partition));
            self.ends = self.cluster.ends(partitions).unwrap_or_default();
            (self.has_grown, self.looked_up_at) = (false, Instant::now());
        }
    }

    pub fn awaits_commit(&self) -> bool {
        !self.ends.is_empty()
    }

    pub fn note_commit(&mut self, owned: &[Owned]) {
        // The commit shows that no later owner had written when the ends were looked up.
        self.offsets.values_mut().zip(self.ends.drain(..)).for_each(|(offset, end)| *offset = end);
        self.current_at = wall_clock();
        self.processed = owned.iter().map(|owned| (owned.partition, owned.next)).collect();
        if self.purged_at.elapsed() >= PURGE_INTERVAL && !self.is_purging() {
            self.begin_purge();
        }
    }

    pub fn close(&mut self) {
        if self.cluster.is_reachable() {
            self.begin_purge();
            let began = Instant::now();
            while self.is_purging() && began.elapsed() < LAST_PURGE_LIMIT {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }

    fn is_purging(&self) -> bool {
        self.purge.as_ref().is_some_and(|purge| !purge.is_finished())
    }

    fn begin_purge(&mut self) {
        self.purged_at = Instant::now();
        if self.processed.is_empty() || self.processed == self.purged {
            return;
        }
        self.purged.clone_from(&self.processed);
        let (cluster, topic, offsets) =
            (self.cluster.clone(), self.shuffle.name.clone(), self.processed.clone());
        self.purge = Some(std::thread::spawn(move || {
            if let Err(error) = cluster.admin().and_then(|admin| admin.purge(&topic, &offsets)) {
                tracing::warn!("{error}; the topic grows until that succeeds");
            }
        }));
    }
}
