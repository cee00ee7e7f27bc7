//! The stages of apps that keep no state.

use ferroflow_app::{Batch, Outcome, Processor, Sink};
use ferroflow_kafka::Retry;

use super::Next;
use crate::halt::Result;
use crate::step::{Step, admit};

pub struct ProcessorStage {
    app: Box<dyn Processor>,
    step: Step,
    outputs: Batch,
    /// For an app with a lookahead, which retries a whole batch's failures together.
    batch_retry: Option<Retry>,
}

impl ProcessorStage {
    pub fn new(mut app: Box<dyn Processor>, mut step: Step) -> Self {
        let batch_retry = app.lookahead().map(|_| step.take_retry());
        Self { app, step, outputs: Batch::default(), batch_retry }
    }

    pub fn lookahead_width(&mut self) -> Option<usize> {
        self.app.lookahead().map(|lookahead| lookahead.width())
    }

    pub fn accept(&mut self, batch: &Batch, next: &mut Next<'_>) -> Result<()> {
        if let (Some(lookahead), Some(retry), Some(pace)) =
            (self.app.lookahead(), self.batch_retry, &mut next.outlet.pace)
        {
            pace.attend(lookahead, batch, retry, next.outlet.reads_lines)?;
        }
        self.outputs.follow(batch);
        for message in batch.iter() {
            self.step
                .run(message, &mut self.outputs, next, |out| self.app.process(message, out))?;
            if self.outputs.is_full() {
                self.step.pass_on(&mut self.outputs, next)?;
            }
        }
        self.step.pass_on(&mut self.outputs, next)
    }
}

pub struct SinkStage {
    pub app: Box<dyn Sink>,
    pub step: Step,
}

impl SinkStage {
    pub fn accept(&mut self, batch: &Batch, next: &mut Next<'_>) -> Result<()> {
        let now = next.outlet.now;
        for message in batch.iter() {
            self.step.run(message, &mut Batch::default(), next, |out| {
                out.conclude(Outcome::Sent);
                admit(message).and_then(|()| self.app.write(message, now))
            })?;
        }
        Ok(())
    }
}
