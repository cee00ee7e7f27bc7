//! The links of a chain. Each takes a batch, and hands what it makes of it to the next.

mod apps;
mod keeper;
mod reopen;
mod retype;
mod router;
mod writers;

pub use apps::{ProcessorStage, SinkStage};
use ferroflow_app::{Batch, Message, Millis};
use ferroflow_kafka::Producer;
use ferroflow_state::{Activity, Lane};
pub use keeper::Keeper;
pub use reopen::Reopener;
pub use retype::Retype;
pub use router::Router;
pub use writers::{StdoutWriter, TopicWriter};

use crate::halt::Result;
use crate::pace::Pace;

#[allow(clippy::large_enum_variant, reason = "a chain has a handful of stages")]
pub enum Stage {
    Reopen(Reopener),
    Processor(ProcessorStage),
    Retype(Retype),
    /// The first half of a keyed processor. It makes bundles for a `Keeper` or a `Shuffle`.
    Router(Router),
    /// The second half of a keyed processor, which has the state.
    Keeper(Keeper),
    Sink(SinkStage),
    Stdout(StdoutWriter),
    Topic(TopicWriter),
    /// Writes bundles to the shuffle topic of that name.
    Shuffle(std::sync::Arc<str>),
    /// Writes each message to the topic and partition that it came from.
    Origin,
}

/// What all stages of a segment share.
#[derive(Default)]
pub struct Outlet {
    /// `None` with no broker.
    pub producer: Option<Producer>,
    /// `None` unless a stage has a lookahead.
    pub pace: Option<Pace>,
    pub now: Millis,
    /// The input partition that the current batch came from.
    pub lane: Lane,
    /// How far an earlier keyed step vouches for that lane's time, if there is one.
    pub watermark: Option<Millis>,
    pub reads_lines: bool,
    pub printed_dead_letters: u64,
}

/// The state of a segment's input, for work that time drives.
pub struct Tick {
    pub lanes: Vec<(Lane, Activity)>,
    /// The wall time when that was true.
    pub at: Millis,
    /// Whether the input has ended, so that nothing should wait for a later tick.
    pub is_last: bool,
}

/// The rest of the chain.
pub struct Next<'a> {
    pub stages: &'a mut [Stage],
    pub outlet: &'a mut Outlet,
}

impl Next<'_> {
    pub fn send(&mut self, batch: &Batch) -> Result<()> {
        let Some((stage, stages)) = self.stages.split_first_mut().filter(|_| !batch.is_empty())
        else {
            return Ok(());
        };
        let next = &mut Next { stages, outlet: self.outlet };
        match stage {
            Stage::Reopen(stage) => stage.accept(batch, next),
            Stage::Processor(stage) => stage.accept(batch, next),
            Stage::Retype(stage) => stage.accept(batch, next),
            Stage::Router(stage) => stage.accept(batch, next),
            Stage::Keeper(stage) => stage.accept(batch, next),
            Stage::Sink(stage) => stage.accept(batch, next),
            Stage::Stdout(stage) => stage.accept(batch),
            Stage::Topic(stage) => stage.accept(batch, next.outlet),
            Stage::Shuffle(topic) => writers::to_partition(topic, batch, next.outlet),
            Stage::Origin => writers::to_partition(
                batch.topic.as_deref().unwrap_or_default(),
                batch,
                next.outlet,
            ),
        }
    }

    /// Why one of `messages` cannot be written, if the output topic comes next.
    /// Asking first lets the step that made it dead-letter its input.
    pub fn refusal<'a>(
        &mut self,
        mut messages: impl Iterator<Item = Message<'a>>,
    ) -> Option<String> {
        match self.stages {
            [Stage::Topic(writer)] => messages.find_map(|message| writer.refusal(message)),
            [Stage::Retype(retype), Stage::Topic(writer)] => {
                messages.find_map(|message| writer.refusal(retype.apply(message)))
            }
            _ => None,
        }
    }

    /// Does a bounded amount of time-driven work, and tells whether more is due.
    pub fn tick(&mut self, tick: &mut Tick) -> Result<bool> {
        let Some((stage, stages)) = self.stages.split_first_mut() else { return Ok(false) };
        let next = &mut Next { stages, outlet: self.outlet };
        let is_busy = match stage {
            Stage::Router(stage) => stage.tick(tick, next).map(|()| false)?,
            Stage::Keeper(stage) => stage.tick(tick, next)?,
            Stage::Reopen(stage) => {
                stage.tick(tick);
                false
            }
            _ => false,
        };
        Ok(next.tick(tick)? || is_busy)
    }
}
