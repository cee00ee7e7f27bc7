use ferroflow_message::{Batch, Message, Millis};

use crate::{Meters, Result};

/// Maps a message to any number of messages.
pub trait Processor: Send {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()>;

    /// Called once, before the first message.
    fn register_meters(&mut self, _meters: &Meters) {}

    /// For an app that waits for something outside the process.
    fn lookahead(&mut self) -> Option<&mut dyn Lookahead> {
        None
    }
}

/// The slow part of a processor, which works on a whole batch ahead of `process`.
pub trait Lookahead {
    /// How many messages it works on at once. Batches shrink to this, and no further.
    fn width(&self) -> usize;

    /// Does the batch's work, retries included. `process` is then called once for each message,
    /// in order, and a transient error there makes a dead letter at once.
    fn prepare(&mut self, batch: &Batch, wait: &mut dyn Wait) -> Result<()>;
}

/// What keeps the engine alive while a [`Lookahead`] waits.
pub trait Wait {
    /// Call this several times a second. Once it is false, the batch is given up: return at once.
    fn goes_on(&mut self) -> bool;

    /// Pauses before another attempt at the messages that failed. False if there is to be none.
    fn back_off(&mut self) -> bool;
}

/// The end of a stream.
pub trait Sink: Send {
    fn write(&mut self, message: Message<'_>, now: Millis) -> Result<()>;

    /// Makes all that was written safe. Input is committed only after this.
    fn flush(&mut self) -> Result<()>;
}

/// What became of an input that did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Sent,
    /// Kept in state, to be sent by a timer.
    Held,
    /// Dropped on purpose, for a reason that labels a metric.
    Filtered(&'static str),
}

/// Takes the outputs for one input.
pub struct Output<'a> {
    batch: &'a mut Batch,
    outcome: Outcome,
}

impl<'a> Output<'a> {
    pub fn new(batch: &'a mut Batch) -> Self {
        Self { batch, outcome: Outcome::Filtered("no_output") }
    }

    pub fn send(&mut self, message: Message<'_>) {
        self.batch.push(message);
        self.outcome = Outcome::Sent;
    }

    /// Says what became of the input, where sending does not tell.
    pub fn conclude(&mut self, outcome: Outcome) {
        self.outcome = outcome;
    }

    pub fn outcome(&self) -> Outcome {
        self.outcome
    }
}
