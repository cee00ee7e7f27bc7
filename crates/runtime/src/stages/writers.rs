//! The stages that end a chain with no sink.

use std::io::Write;

use ferroflow_app::{Batch, Error, Header, HeadersBuf, Message, TYPES_HEADER, json};
use ferroflow_kafka::{OutputBinding, Producer, TIMESTAMP_HEADER, Topic};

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
    topic: Topic,
    shaper: Shaper,
    /// The headers of a record whose timestamp is raised.
    dated: HeadersBuf,
}

/// Applies the output binding's rules for keys, partitions and headers.
struct Shaper {
    binding: OutputBinding,
    key: Vec<u8>,
    headers: HeadersBuf,
}

impl TopicWriter {
    pub fn new(topic: Topic, binding: OutputBinding) -> Self {
        Self {
            topic,
            dated: HeadersBuf::default(),
            shaper: Shaper { binding, key: Vec::new(), headers: HeadersBuf::default() },
        }
    }

    pub fn refusal(&mut self, message: Message<'_>) -> Option<String> {
        self.shaper.shape(message).map_or_else(Some, |(record, _)| self.topic.refusal(record))
    }

    pub fn accept(&mut self, batch: &Batch, outlet: &mut Outlet) -> Result<()> {
        // The broker would reject a later timestamp. A minute allows for its clock.
        let now = outlet.now;
        let latest = now.saturating_add((self.topic.max_time_ahead - 60_000).max(0));
        // Retention goes by timestamps, and would delete an older record before it is read.
        let retention = self.topic.retention.filter(|_| !self.topic.stamps_on_append);
        let oldest = retention.map_or(0, |retention| now - retention / 10 * 9);
        let producer = producer(outlet)?;
        for message in batch.iter() {
            let (mut record, partition) = self.shaper.shape(message).map_err(Halt::Fatal)?;
            if record.timestamp > latest {
                record.timestamp = now;
            } else if (1..oldest).contains(&record.timestamp) {
                self.dated.set(record.headers);
                self.dated.push_bytes(TIMESTAMP_HEADER, &record.timestamp.to_be_bytes());
                (record.timestamp, record.headers) = (oldest, self.dated.as_headers());
            }
            producer.send(&self.topic.name, partition, record)?;
        }
        Ok(())
    }
}

impl Shaper {
    /// The record, and its partition if the binding chooses one.
    fn shape<'a>(&'a mut self, message: Message<'a>) -> Result<(Message<'a>, Option<i32>), String> {
        let (OutputBinding { options, partition_key, message_key, header_rules, .. }, mut record) =
            (&self.binding, message);
        let mut partition = None;
        if let Some(expression) = partition_key {
            let hash = expression.evaluate(message).and_then(|key| key.java_hash());
            let hash =
                hash.map_err(|error| format!("partitionKeyExpression `{expression}`: {error}"))?;
            // Spring's rule, so that Java and Rust producers agree on a key's partition.
            partition = Some(hash.checked_abs().unwrap_or(0) % options.partitions as i32);
        }
        if let Some(expression) = message_key {
            let key = expression
                .evaluate(message)
                .map_err(|error| format!("messageKeyExpression `{expression}`: {error}"))?;
            let is_present = key.to_payload().map(|key| (*key).clone_into(&mut self.key)).is_some();
            record.key = is_present.then_some(&self.key);
        }
        if let Some(rules) = header_rules {
            let is_written = |header: &Header<'_>| {
                let name = String::from_utf8_lossy(header.name);
                let rule = rules.iter().find(|(pattern, _)| pattern.is_match(&name));
                rule.is_some_and(|(_, is_written)| *is_written)
                    || (name == TYPES_HEADER && !rules.is_empty())
            };
            self.headers.clear();
            message.headers.iter().filter(is_written).for_each(|header| self.headers.push(header));
            record.headers = self.headers.as_headers();
        }
        Ok((record, partition))
    }
}

/// Writes a batch to its own partition of `topic`.
pub fn to_partition(topic: &str, batch: &Batch, outlet: &mut Outlet) -> Result<()> {
    let producer = producer(outlet)?;
    Ok(batch.iter().try_for_each(|message| producer.send(topic, Some(batch.partition), message))?)
}

fn producer(outlet: &mut Outlet) -> Result<&mut Producer> {
    outlet.producer.as_mut().ok_or_else(|| Halt::Fatal("a topic needs a broker".into()))
}
