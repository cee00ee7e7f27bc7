//! The loop of a segment that reads Kafka.

use std::time::{Duration, Instant};

use ferroflow_app::{Batch, Millis};
use ferroflow_kafka::{Consumer, Polled, Producer};
use ferroflow_state::Activity;

use super::cadence::Cadence;
use super::{Changelog, Ending, Segment, TICK, keepers};
use crate::halt::{Halt, Result};
use crate::metrics::InputMeter;
use crate::stages::Tick;
use crate::wall_clock;

const CLAIM_WARNING_INTERVAL: Duration = Duration::from_secs(20);
/// In an offset's metadata, this comes before the time that its partition has reached.
const TIME_NOTE: &str = "ferroflow.time=";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unassigned,
    /// Learning the committed offsets.
    Claiming,
    Restoring,
    Running,
}

pub struct TopicLoop {
    segment: Segment,
    consumer: Consumer,
    /// For a segment that reads a shuffle, and so begins with a keeper.
    changelog: Option<Changelog>,
    ending: Ending,
    meter: InputMeter,
    phase: Phase,
    batch: Batch,
    is_busy: bool,
    cadence: Cadence,
    claiming_since: Instant,
}

impl TopicLoop {
    pub fn new(
        segment: Segment,
        consumer: Consumer,
        changelog: Option<Changelog>,
        ending: Ending,
        meter: InputMeter,
    ) -> Self {
        Self {
            cadence: Cadence::new(segment.is_transactional(), Instant::now()),
            segment,
            consumer,
            changelog,
            ending,
            meter,
            phase: Phase::Unassigned,
            batch: Batch::default(),
            is_busy: false,
            claiming_since: Instant::now(),
        }
    }

    pub fn run(mut self) -> Result<()> {
        let result = loop {
            match self.turn().or_else(|halt| self.recover(halt).map(|()| true)) {
                Ok(true) => {}
                done => break done.map(drop),
            }
        };
        if let (Ok(()), Some(changelog)) = (&result, &mut self.changelog) {
            changelog.close();
        }
        self.consumer.close();
        result
    }

    /// Tells whether to go on.
    fn turn(&mut self) -> Result<bool> {
        if self.segment.is_stopping() {
            return self.commit().map(|()| false);
        }
        // A paused input stays in its group, and goes on from its last commit. Shuffles drain.
        let is_paused = self.changelog.is_none() && self.segment.is_paused();
        if is_paused && self.phase == Phase::Running {
            self.commit().and_then(|()| self.begin_claim())?;
        }
        let lingering = self.segment.outlet.producer.as_ref().is_some_and(Producer::is_lingering);
        let wait = match self.phase {
            _ if lingering => Duration::ZERO,
            _ if is_paused => TICK,
            Phase::Unassigned => TICK,
            Phase::Running if !self.is_busy => self.cadence.time_left(Instant::now()),
            _ => Duration::ZERO,
        };
        self.segment.outlet.pace.iter_mut().for_each(|pace| pace.steer(&mut self.consumer));
        match self.consumer.poll(wait, &mut self.batch)? {
            // The input pauses, so there is nothing to wait for.
            Polled::Nothing if lingering => {
                self.segment.outlet.producer.iter_mut().try_for_each(Producer::barrier)?
            }
            Polled::Nothing | Polled::End => {}
            Polled::Records(lane) => {
                self.segment.outlet.lane = lane;
                self.cadence.note_input(self.batch.size(), Instant::now());
                self.segment.process(&self.batch)?;
                // A sink's work shows at once, not only at the commit.
                self.segment.flush_sink()?;
            }
            Polled::Assigned => self.begin_claim()?,
            Polled::Revoked => self.give_up_partitions()?,
        }
        match self.phase {
            _ if is_paused => {}
            Phase::Unassigned if self.consumer.matches_nothing() => {
                return Ok(self.drained_at()?.is_none());
            }
            Phase::Unassigned => {}
            Phase::Claiming => self.claim()?,
            Phase::Restoring => self.restore()?,
            Phase::Running => return self.keep_time(),
        }
        Ok(true)
    }

    fn give_up_partitions(&mut self) -> Result<()> {
        // This commit may fail, if the group has moved on. The partitions go either way.
        let committed = self.commit();
        self.phase = Phase::Unassigned;
        self.ending.note_share(false);
        self.meter.lag.set(0);
        self.consumer.release()?;
        committed
    }

    fn begin_claim(&mut self) -> Result<()> {
        (self.phase, self.claiming_since) = (Phase::Claiming, Instant::now());
        self.ending.note_share(false);
        Ok(self.consumer.halt()?)
    }

    fn claim(&mut self) -> Result<()> {
        let claimed = self.consumer.claim().map_err(Halt::from).and_then(|lane_count| {
            if let (Some(changelog), Some(keeper)) =
                (&mut self.changelog, self.segment.keepers().next())
            {
                changelog.begin_restore(keeper, self.consumer.owned())?;
            }
            Ok(lane_count)
        });
        let lane_count = match claimed {
            // Usually a former owner's transaction has yet to time out.
            Err(Halt::Transient(reason)) => {
                if self.claiming_since.elapsed() >= CLAIM_WARNING_INTERVAL {
                    self.claiming_since = Instant::now();
                    tracing::warn!("{reason}; still trying");
                }
                std::thread::sleep(TICK);
                return Ok(());
            }
            claimed => claimed?,
        };
        for owned in self.consumer.owned().iter().filter(|owned| owned.missed > 0) {
            self.meter.missed.inc_by(owned.missed as u64);
            tracing::error!(
                "up to {} records of {}-{} were deleted before they were read; going on from offset {}. Give the topic a longer retention",
                owned.missed,
                owned.topic,
                owned.partition,
                owned.next
            );
        }
        for router in self.segment.routers() {
            let time = |note: &str| note.strip_prefix(TIME_NOTE)?.parse().ok();
            router.reset(
                lane_count,
                self.consumer.owned().iter().map(|owned| (owned.lane, time(&owned.note))),
                wall_clock(),
            );
        }
        self.phase = Phase::Restoring;
        self.restore()
    }

    fn restore(&mut self) -> Result<()> {
        if let (Some(changelog), Some(keeper)) =
            (&mut self.changelog, self.segment.keepers().next())
        {
            if !changelog.restore_some(keeper, &mut self.batch)? {
                return Ok(());
            }
            // The state's own position still holds when the group's offsets have expired. A
            // shuffle that begins at 0, though, may have been created anew.
            for owned in self
                .consumer
                .owned_mut()
                .iter_mut()
                .filter(|owned| owned.committed.is_none() && owned.next > 0)
            {
                owned.next = owned.next.max(keeper.store.partition(owned.partition).position());
            }
        }
        let partitions = self
            .consumer
            .owned()
            .iter()
            .map(|owned| format!("{}-{}", owned.topic, owned.partition));
        tracing::info!("reading [{}]", Vec::from_iter(partitions).join(", "));
        // This fixes the ends before anything is read.
        self.is_at_ends()?;
        self.phase = Phase::Running;
        Ok(self.consumer.start()?)
    }

    /// Ticks and commits when that is due, and tells whether to go on.
    fn keep_time(&mut self) -> Result<bool> {
        let is_due = self.cadence.is_due(Instant::now());
        if !is_due && !self.is_busy {
            return Ok(true);
        }
        let drained_at = self.drained_at()?;
        let (at, is_last) = (drained_at.unwrap_or_else(wall_clock), drained_at.is_some());
        let is_report_due = self.segment.routers().any(|router| router.is_report_due(at));
        let caught_up = if is_report_due { self.consumer.caught_up_lanes() } else { Vec::new() };
        let activity = |lane| match caught_up.contains(&lane) {
            _ if is_last && self.ending.flushes => Activity::Ended,
            _ if is_last => Activity::Idle,
            true => Activity::Idle,
            false => Activity::Active,
        };
        let owned = self.consumer.owned();
        let lanes = owned.iter().map(|owned| (owned.lane, activity(owned.lane))).collect();
        self.meter.lag.set(owned.iter().filter_map(|owned| self.consumer.lag(owned)).sum());
        self.is_busy = self.segment.chain().tick(&mut Tick { lanes, at, is_last })?;
        let is_done = is_last && !self.is_busy;
        if is_due || is_done {
            self.commit()?;
        }
        Ok(!is_done)
    }

    /// Whether whatever writes the input has finished, and this thread has read its share of that.
    fn is_at_ends(&mut self) -> Result<bool> {
        Ok(self.ending.is_written() && self.consumer.reaches_present_ends()?)
    }

    /// When all threads had, if they have.
    fn drained_at(&mut self) -> Result<Option<Millis>> {
        if !self.ending.has_read_share() && self.is_at_ends()? {
            // What is not committed may have to be read again, after the end.
            self.commit()?;
            self.ending.note_share(true);
        }
        Ok(self.ending.read_at())
    }

    /// Commits outputs, then state, then offsets: in one transaction, or else in that order.
    fn commit(&mut self) -> Result<()> {
        if self.phase != Phase::Running {
            return Ok(());
        }
        self.segment.flush_sink()?;
        if let Some(router) = self.segment.routers().next() {
            for owned in self.consumer.owned_mut() {
                owned.note = router
                    .lane_time(owned.lane)
                    .map(|time| format!("{TIME_NOTE}{time}"))
                    .unwrap_or_default();
            }
        }
        let Segment { stages, outlet, .. } = &mut self.segment;
        let Some(producer) = &mut outlet.producer else { return Ok(()) };
        if let (Some(changelog), Some(keeper)) = (&mut self.changelog, keepers(stages).next()) {
            changelog.write(keeper, self.consumer.owned(), producer)?;
        }
        let is_awaited = self.changelog.as_ref().is_some_and(Changelog::awaits_commit);
        if is_awaited || producer.has_uncommitted() || self.consumer.has_uncommitted() {
            producer.commit(Some(&mut self.consumer))?;
        }
        if let Some(changelog) = &mut self.changelog {
            changelog.note_commit(self.consumer.owned());
        }
        self.segment.note_commit()?;
        self.cadence.note_commit(Instant::now());
        Ok(())
    }

    fn recover(&mut self, halt: Halt) -> Result<()> {
        let Halt::Transient(reason) = halt else { return Err(halt) };
        if self.phase != Phase::Unassigned {
            self.begin_claim()?;
        }
        self.segment.recover(&reason)
    }
}
