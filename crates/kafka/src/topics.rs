//! What a topic is for, and what it accepts.

use std::sync::Arc;

use ferroflow_message::{Message, Millis};

use crate::{Error, Result, TopicOptions};

/// The broker's default for `max.message.bytes`.
pub(crate) const DEFAULT_MAX_BYTES: usize = 1_048_588;
/// What a batch of one record takes besides that record's key, value and headers.
const FRAMING_BYTES: usize = 128;
/// What an internal topic allows beyond its input's limit, for the envelope or the reason.
const ENVELOPE_BYTES: usize = 64 << 10;

/// What a topic is for, which decides the settings that it is created with.
#[derive(Clone, Copy, Debug)]
pub enum TopicKind<'a> {
    Destination(&'a TopicOptions),
    DeadLetters { input_bytes: usize },
    Shuffle { input_bytes: usize },
    Changelog { input_bytes: usize },
}

impl TopicKind<'_> {
    /// The settings without which the topic would lose records.
    pub(crate) fn vital_settings(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Destination(_) | Self::DeadLetters { .. } => &[],
            // Records are deleted once they are processed, and never by age.
            Self::Shuffle { .. } => {
                &[("cleanup.policy", "delete"), ("retention.ms", "-1"), ("retention.bytes", "-1")]
            }
            Self::Changelog { .. } => &[("cleanup.policy", "compact")],
        }
    }

    /// For a topic that a Spring app would not have needed.
    pub(crate) fn way_out(self) -> &'static str {
        match self {
            Self::DeadLetters { .. } => {
                " (it is for dead letters, which `enableDlq=false` sends to the log)"
            }
            _ => "",
        }
    }

    pub(crate) fn max_bytes(self) -> Option<usize> {
        match self {
            Self::Destination(_) => None,
            Self::DeadLetters { input_bytes }
            | Self::Shuffle { input_bytes }
            | Self::Changelog { input_bytes } => {
                Some((input_bytes.max(DEFAULT_MAX_BYTES) + ENVELOPE_BYTES).min(i32::MAX as usize))
            }
        }
    }
}

/// A topic that exists, and what it accepts.
#[derive(Clone, Debug)]
pub struct Topic {
    pub name: Arc<str>,
    pub partitions: usize,
    /// Its `max.message.bytes`.
    pub max_bytes: usize,
    pub is_compacted: bool,
    pub stamps_on_append: bool,
    /// How far ahead of the broker's clock a timestamp may be.
    pub max_time_ahead: Millis,
    /// The age at which Kafka deletes records, by their timestamps.
    pub retention: Option<Millis>,
}

impl Topic {
    /// The largest [`Message::size`] that the topic takes.
    pub fn capacity(&self) -> usize {
        self.max_bytes.saturating_sub(FRAMING_BYTES)
    }

    /// Why the broker would reject the message, which would stop all records behind it.
    pub fn refusal(&self, message: Message<'_>) -> Option<String> {
        let Self { name, max_bytes, .. } = self;
        if message.size() > self.capacity() {
            let size = message.size();
            Some(format!(
                "a record of {size} bytes does not fit topic `{name}`, whose max.message.bytes is {max_bytes}"
            ))
        } else if self.is_compacted && message.key.is_none() {
            Some(format!("topic `{name}` is compacted, so it takes no record without a key"))
        } else {
            None
        }
    }
}

pub fn check_topic_name(name: &str) -> Result<()> {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=249).contains(&name.len()) && name.bytes().all(is_legal) && name != "." && name != ".."
    {
        return Ok(());
    }
    Err(Error::Fatal(format!(
        "{name:?} cannot name a Kafka topic: use 1 to 249 ASCII letters, digits, `.`, `_` and `-`"
    )))
}
