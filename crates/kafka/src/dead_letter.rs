//! Dead letters in Spring Cloud Stream's form.

use ferroflow_message::{HeadersBuf, Message, Origin};

use crate::{Producer, Result, Topic};

const MAX_REASON_BYTES: usize = 2048;

const TOPIC: &str = "x-original-topic";
const PARTITION: &str = "x-original-partition";
const OFFSET: &str = "x-original-offset";
const TIMESTAMP: &str = "x-original-timestamp";
const REASON: &str = "x-exception-message";
const STEP: &str = "x-ferroflow-step";
const FUSED: &str = "x-ferroflow-fused";
const STUB: &str = "x-ferroflow-stub";

/// A step's input that it could not process.
pub struct DeadLetter<'a> {
    pub message: Message<'a>,
    /// The label of the step.
    pub step: &'a str,
    /// The topic that the step reads as an app of its own, for a message that came from none.
    pub step_input: &'a str,
    pub stamped_on_append: bool,
    /// Whether an earlier step of the same process made the message, so that no topic has it.
    pub is_fused: bool,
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
            stub.push_bytes(STUB, refusal.as_bytes());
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
        headers.push_bytes(TOPIC, origin.topic.unwrap_or_default().as_bytes());
        headers.push_bytes(PARTITION, &origin.partition.to_be_bytes());
        headers.push_bytes(OFFSET, &origin.offset.to_be_bytes());
        headers.push_bytes(TIMESTAMP, &timestamp.to_be_bytes());
        headers.push_bytes("x-original-timestamp-type", timestamp_type.as_bytes());
        headers.push_bytes("x-exception-fqcn", self.kind.as_bytes());
        headers.push_bytes(REASON, reason.as_bytes());
        headers.push_bytes(
            "x-exception-stacktrace",
            format!("{}: {reason}\n\tat {}", self.kind, self.step).as_bytes(),
        );
        headers.push_bytes(STEP, self.step.as_bytes());
        if self.is_fused {
            headers.push_bytes(FUSED, b"true");
        }
    }
}

/// A record of a dead-letter topic, whether Ferroflow or Spring wrote it.
pub struct OpenedLetter<'a> {
    /// The record as it was, with its own timestamp and origin.
    pub original: Message<'a>,
    pub step: Option<&'a str>,
    pub reason: Option<&'a str>,
    pub is_fused: bool,
    pub is_stub: bool,
}

impl<'a> OpenedLetter<'a> {
    /// `headers` is filled with the original's.
    pub fn of(letter: Message<'a>, headers: &'a mut HeadersBuf) -> Self {
        let is_added = |name: &[u8]| {
            [&b"x-original-"[..], b"x-exception-", b"x-ferroflow-"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        // An application may have such headers too. Ours begin at the last origin.
        let own_count = letter
            .headers
            .iter()
            .enumerate()
            .filter(|(_, header)| header.name == TOPIC.as_bytes())
            .last()
            .map_or(usize::MAX, |(index, _)| index);
        headers.clear();
        for (index, header) in letter.headers.iter().enumerate() {
            if index < own_count || !is_added(header.name) {
                headers.push(header);
            }
        }
        let (added, text) = (
            |name| letter.headers.get(name),
            |name| str::from_utf8(letter.headers.get(name)?).ok(),
        );
        let number = |name| added(name)?.try_into().ok().map(i64::from_be_bytes);
        let origin = Origin {
            topic: text(TOPIC),
            partition: added(PARTITION)
                .and_then(|bytes| bytes.try_into().ok())
                .map_or(0, i32::from_be_bytes),
            offset: number(OFFSET).unwrap_or(-1),
        };
        let timestamp = number(TIMESTAMP).unwrap_or(letter.timestamp);
        Self {
            original: Message { headers: headers.as_headers(), timestamp, origin, ..letter },
            step: text(STEP),
            reason: text(REASON),
            is_fused: added(FUSED).is_some(),
            is_stub: added(STUB).is_some(),
        }
    }
}
