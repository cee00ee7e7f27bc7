//! The stages that end a chain with no sink.

use std::io::Write;

use ferroflow_app::{Batch, Error, Expression, Message, json};
use ferroflow_kafka::{Producer, Topic};

use super::Outlet;
use crate::halt::{Halt, Result};

#[derive(Default)]
pub struct StdoutWriter {
    lines: Vec<u8>,
}

impl StdoutWriter {
    /// Writes at once: the buffer ends with a line feed, so the standard library keeps none of it.
    pub fn accept(&mut self, batch: &Batch) -> Result<()> {
        self.lines.clear();
        for payload in batch.iter().map(|message| message.payload.unwrap_or_default()) {
            // A scalar has no white space between tokens, and around text it is content.
            let is_document = matches!(payload.trim_ascii_start().first(), Some(b'{' | b'['));
            if !(is_document && json::compact(payload, &mut self.lines)) {
                self.lines.extend_from_slice(payload);
            }
            self.lines.push(b'\n');
        }
        let mut stdout = std::io::stdout().lock();
        Ok(stdout.write_all(&self.lines).and_then(|()| stdout.flush()).map_err(Error::of_output)?)
    }
}

pub struct TopicWriter {
    pub topic: Topic,
    /// Spring's `partitionKeyExpression`, and how many partitions it chooses from.
    pub partitioner: Option<(Expression, usize)>,
}

impl TopicWriter {
    pub fn refusal(&self, message: Message<'_>) -> Option<String> {
        self.topic.refusal(message).or_else(|| self.partition(message).err())
    }

    pub fn accept(&mut self, batch: &Batch, outlet: &mut Outlet) -> Result<()> {
        // The broker would reject a later timestamp. A minute allows for its clock.
        let now = outlet.now;
        let latest = now.saturating_add((self.topic.max_time_ahead - 60_000).max(0));
        let producer = producer(outlet)?;
        for mut message in batch.iter() {
            if message.timestamp > latest {
                message.timestamp = now;
            }
            producer.send(
                &self.topic.name,
                self.partition(message).map_err(Halt::Fatal)?,
                message,
            )?;
        }
        Ok(())
    }

    /// Spring's rule, so that Java and Rust producers agree on a key's partition.
    fn partition(&self, message: Message<'_>) -> Result<Option<i32>, String> {
        let Some((expression, count)) = &self.partitioner else { return Ok(None) };
        let failed = |reason: &dyn std::fmt::Display| {
            format!("partitionKeyExpression `{expression}`: {reason}")
        };
        let key = expression.evaluate(message).map_err(|error| failed(&error))?;
        if key.is_null() {
            return Err(failed(&"the key is null"));
        }
        let hash = key.java_hash().map_err(|error| failed(&error))?;
        Ok(Some(hash.checked_abs().unwrap_or(0) % *count as i32))
    }
}

pub fn shuffle(topic: &str, bundles: &Batch, outlet: &mut Outlet) -> Result<()> {
    let producer = producer(outlet)?;
    Ok(bundles
        .iter()
        .try_for_each(|bundle| producer.send(topic, Some(bundles.partition), bundle))?)
}

fn producer(outlet: &mut Outlet) -> Result<&mut Producer> {
    outlet.producer.as_mut().ok_or_else(|| Halt::Fatal("a topic needs a broker".into()))
}
