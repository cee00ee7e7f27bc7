//! The stages of apps that keep no state.

use ferroflow_app::{Batch, Outcome, Processor, Sink};

use super::Next;
use crate::halt::Result;
use crate::step::Step;

pub struct ProcessorStage {
    app: Box<dyn Processor>,
    step: Step,
    outputs: Batch,
}

impl ProcessorStage {
    pub fn new(app: Box<dyn Processor>, step: Step) -> Self {
        Self { app, step, outputs: Batch::default() }
    }

    pub fn accept(&mut self, batch: &Batch, next: &mut Next<'_>) -> Result<()> {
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
                self.app.write(message, now)
            })?;
        }
        Ok(())
    }
}
