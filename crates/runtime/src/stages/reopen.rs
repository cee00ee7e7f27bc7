use ferroflow_app::{Batch, HeadersBuf, Origin};
use ferroflow_kafka::OpenedLetter;

use super::{Next, Tick};
use crate::halt::{Halt, Result};

/// Turns dead letters back into the records that they were.
pub struct Reopener {
    /// Whether the failed step itself comes next, rather than its topic.
    feeds_step: bool,
    headers: HeadersBuf,
    original: Batch,
    count: u64,
}

impl Reopener {
    pub fn new(feeds_step: bool) -> Self {
        Self { feeds_step, headers: HeadersBuf::default(), original: Batch::default(), count: 0 }
    }

    pub fn accept(&mut self, letters: &Batch, next: &mut Next<'_>) -> Result<()> {
        for letter in letters.iter() {
            let place = format!(
                "the letter at offset {} of partition {}",
                letter.origin.offset, letter.origin.partition
            );
            let OpenedLetter { original, is_fused, is_stub, .. } =
                OpenedLetter::of(letter, &mut self.headers);
            let Origin { topic, partition, offset } = original.origin;
            if is_stub {
                tracing::warn!(
                    "{place} is a stub, so it is skipped; its record is at offset {offset} of partition {partition} of {topic:?}"
                );
                continue;
            }
            if !self.feeds_step && (is_fused || topic.is_none()) {
                return Err(Halt::Fatal(format!(
                    "{place} is from a step that reads no topic; give its stream with --stream"
                )));
            }
            self.original.clear();
            (self.original.topic, self.original.partition) = (topic.map(Into::into), partition);
            self.original.push(original);
            next.send(&self.original)?;
            self.count += 1;
        }
        Ok(())
    }

    pub fn tick(&self, tick: &Tick) {
        if tick.is_last {
            tracing::info!("replaying {} dead letter(s)", self.count);
        }
    }
}
