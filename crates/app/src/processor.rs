use ferroflow_message::{Batch, Message, Millis};

use crate::Result;

/// Maps a message to any number of messages.
pub trait Processor: Send {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()>;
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
