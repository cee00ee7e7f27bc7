//! A segment: one thread that feeds a chain of stages and commits.

mod cadence;
mod changelog;
mod cursor;
mod ending;
mod from_inlet;
mod from_topics;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use changelog::Changelog;
pub use cursor::{CursorKeeper, CursorTopic};
pub use ending::Ending;
use ferroflow_app::Batch;
use ferroflow_kafka::{Cluster, Producer, Topic, Watch};
pub use from_inlet::InletLoop;
pub use from_topics::TopicLoop;

use crate::halt::{Halt, Result};
use crate::health::Pulse;
use crate::metrics::Metrics;
use crate::pace::Pace;
use crate::stages::{Keeper, Next, Outlet, Router, Stage};
use crate::wall_clock;

/// The longest that a loop waits for input before it sees to timers and commits.
const TICK: Duration = Duration::from_millis(100);
const MAX_RECOVERY_WAIT: Duration = Duration::from_secs(2);

/// What a segment needs to open a producer, at the start and after each failure.
pub struct Connection {
    pub cluster: Cluster,
    pub topics: Vec<Topic>,
    /// The name for its transactions, if delivery is exactly-once.
    pub transactions: Option<String>,
}

pub struct Segment {
    stages: Vec<Stage>,
    outlet: Outlet,
    connection: Option<Connection>,
    pulse: Arc<Pulse>,
    metrics: Metrics,
    recovery_wait: Duration,
}

impl Segment {
    pub fn open(
        mut stages: Vec<Stage>,
        connection: Option<Connection>,
        pulse: Arc<Pulse>,
        metrics: Metrics,
    ) -> Result<Self> {
        let widths = stages.iter_mut().filter_map(|stage| match stage {
            Stage::Processor(stage) => stage.lookahead_width(),
            _ => None,
        });
        let pace = widths.max().map(|width| Pace::new(width, pulse.clone()));
        let mut segment = Self {
            stages,
            outlet: Outlet { pace, ..Outlet::default() },
            connection,
            pulse,
            metrics,
            recovery_wait: Duration::ZERO,
        };
        segment.open_producer()?;
        Ok(segment)
    }

    fn open_producer(&mut self) -> Result<()> {
        self.outlet.producer = None;
        if let Some(Connection { cluster, topics, transactions }) = &self.connection {
            let producer = Producer::open(cluster, topics, transactions.as_deref())?;
            let producer = self.outlet.producer.insert(producer);
            if self.outlet.pace.is_some() {
                producer.postpone_sends();
            }
        }
        Ok(())
    }

    /// The chain, as of now.
    fn chain(&mut self) -> Next<'_> {
        self.outlet.now = wall_clock();
        Next { stages: &mut self.stages, outlet: &mut self.outlet }
    }

    fn process(&mut self, batch: &Batch) -> Result<()> {
        let began = Instant::now();
        self.outlet.pace.iter_mut().for_each(|pace| pace.begin_turn(batch.len()));
        let result = self.chain().send(batch);
        self.outlet.pace.iter_mut().for_each(Pace::end_turn);
        result?;
        self.metrics.busy_seconds.inc_by(began.elapsed().as_secs_f64());
        Ok(())
    }

    fn is_transactional(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.transactions.is_some())
    }

    fn is_paused(&self) -> bool {
        self.pulse.health.is_paused()
    }

    fn is_stopping(&self) -> bool {
        self.pulse.is_stopping()
    }

    fn routers(&mut self) -> impl Iterator<Item = &mut Router> {
        self.stages
            .iter_mut()
            .filter_map(|stage| if let Stage::Router(router) = stage { Some(router) } else { None })
    }

    fn keepers(&mut self) -> impl Iterator<Item = &mut Keeper> {
        keepers(&mut self.stages)
    }

    fn flush_sink(&mut self) -> Result<()> {
        match self.stages.last_mut() {
            Some(Stage::Sink(sink)) => Ok(sink.app.flush()?),
            _ => Ok(()),
        }
    }

    /// Lets memory follow what has just been committed.
    fn note_commit(&mut self) -> Result<()> {
        self.recovery_wait = Duration::ZERO;
        self.outlet.pace.iter_mut().for_each(Pace::note_commit);
        self.keepers()
            .try_for_each(|keeper| Ok(keeper.store.commit().map(|()| keeper.measure())?))
    }

    /// Forgets all since the last commit that is known to have succeeded. If a later one did too,
    /// the new producer settles it, and the offsets and the changelog then show it.
    fn recover(&mut self, reason: &str) -> Result<()> {
        if self.is_stopping() {
            tracing::warn!("{reason}");
            return Err(Halt::Stopped);
        }
        tracing::warn!("{reason}; starting again from the last commit");
        self.metrics.recoveries.inc();
        self.keepers().try_for_each(|keeper| keeper.store.rollback())?;
        std::thread::sleep(self.recovery_wait);
        self.recovery_wait = (self.recovery_wait * 2).clamp(TICK, MAX_RECOVERY_WAIT);
        self.open_producer()
    }
}

fn keepers(stages: &mut [Stage]) -> impl Iterator<Item = &mut Keeper> {
    stages
        .iter_mut()
        .filter_map(|stage| if let Stage::Keeper(keeper) = stage { Some(keeper) } else { None })
}
