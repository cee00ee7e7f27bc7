//! Dead letters in Spring Cloud Stream's form.

use ferroflow_message::{HeadersBuf, Message, Origin};

use crate::{Producer, Result, Topic};

const MAX_REASON_BYTES: usize = 2048;

/// A step's input that it could not process.
pub struct DeadLetter<'a> {
    pub message: Message<'a>,
    /// The label of the step.
    pub step: &'a str,
    /// The topic that the step reads as an app of its own, for a message that came from none.
    pub step_input: &'a str,
    pub stamped_on_append: bool,
    /// What stands where Spring names the exception's class.
    pub kind: &'a str,
    pub reason: &'a str,
}

impl DeadLetter<'_> {
    /// Sends the record as it was, with its origin and the reason. If `topic` cannot take that,
    /// it gets a stub: the origin and the reason alone.
    pub fn send(&self, producer: &mut Producer, topic: &Topic) -> Result<()> {
        let mut headers = HeadersBuf::default();
        headers.set(self.message.headers);
        self.explain(&mut headers);
        // A new timestamp, or the topic's retention could remove the letter at once.
        let mut letter = Message { headers: headers.as_headers(), timestamp: 0, ..self.message };
        let mut stub = HeadersBuf::default();
        if let Some(refusal) = topic.refusal(letter) {
            self.explain(&mut stub);
            stub.push_bytes("x-ferroflow-stub", refusal.as_bytes());
            letter = Message { headers: stub.as_headers(), ..Message::default() };
        }
        let partition = self.origin().partition % topic.partitions as i32;
        producer.send(&topic.name, Some(partition), letter)
    }

    fn origin(&self) -> Origin<'_> {
        match self.message.origin {
            known @ Origin { topic: Some(_), offset: 0.., .. } => known,
            _ => Origin { topic: Some(self.step_input), ..Origin::UNKNOWN },
        }
    }

    fn explain(&self, headers: &mut HeadersBuf) {
        let (origin, timestamp) = (self.origin(), self.message.timestamp);
        let timestamp_type = match (timestamp, self.stamped_on_append) {
            (..0, _) => "NoTimestampType",
            (_, true) => "LogAppendTime",
            (_, false) => "CreateTime",
        };
        let reason = &self.reason[..self.reason.floor_char_boundary(MAX_REASON_BYTES)];
        headers.push_bytes("x-original-topic", origin.topic.unwrap_or_default().as_bytes());
        headers.push_bytes("x-original-partition", &origin.partition.to_be_bytes());
        headers.push_bytes("x-original-offset", &origin.offset.to_be_bytes());
        headers.push_bytes("x-original-timestamp", &timestamp.to_be_bytes());
        headers.push_bytes("x-original-timestamp-type", timestamp_type.as_bytes());
        headers.push_bytes("x-exception-fqcn", self.kind.as_bytes());
        headers.push_bytes("x-exception-message", reason.as_bytes());
        headers.push_bytes(
            "x-exception-stacktrace",
            format!("{}: {reason}\n\tat {}", self.kind, self.step).as_bytes(),
        );
        headers.push_bytes("x-ferroflow-step", self.step.as_bytes());
    }
}
