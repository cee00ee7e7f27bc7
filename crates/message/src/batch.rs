use std::sync::Arc;

use crate::wire::{self, Reader};
use crate::{Message, Origin};

/// Messages from one input partition, in one reusable buffer: filling it allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    pub topic: Option<Arc<str>>,
    pub partition: i32,
}

impl Batch {
    /// Small enough to stay in the processor's cache from one step to the next.
    const FULL_BYTES: usize = 256 << 10;

    #[inline]
    pub fn push(&mut self, message: Message<'_>) {
        self.starts.push(self.bytes.len());
        self.bytes.reserve(message.size() + wire::MESSAGE_FRAMING);
        wire::put_message(&mut self.bytes, message);
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// The bytes that the messages take.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Whether whoever fills the batch should hand it on now.
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= Self::FULL_BYTES
    }

    pub fn truncate(&mut self, len: usize) {
        if let Some(&end) = self.starts.get(len) {
            self.bytes.truncate(end);
            self.starts.truncate(len);
        }
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Empties the batch, to hold what is derived from `input`.
    pub fn follow(&mut self, input: &Batch) {
        self.clear();
        self.topic.clone_from(&input.topic);
        self.partition = input.partition;
    }

    pub fn iter(&self) -> impl Iterator<Item = Message<'_>> {
        self.iter_from(0)
    }

    pub fn iter_from(&self, index: usize) -> impl Iterator<Item = Message<'_>> {
        let start = self.starts.get(index).copied().unwrap_or(self.bytes.len());
        let mut reader = Reader(&self.bytes[start..]);
        let (topic, partition) = (self.topic.as_deref(), self.partition);
        std::iter::from_fn(move || {
            let message = reader.message()?;
            Some(Message { origin: Origin { topic, partition, ..message.origin }, ..message })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_null_apart_from_empty_and_truncates() {
        let messages = [
            Message::default(),
            Message { key: Some(b""), timestamp: -1, ..Message::new(b"") },
            Message { key: Some(b"k"), timestamp: 7, ..Message::new(b"v") },
        ];
        let mut batch = Batch::default();
        messages.into_iter().for_each(|message| batch.push(message));
        assert_eq!(batch.iter().collect::<Vec<_>>(), messages);
        assert_eq!(batch.iter_from(2).collect::<Vec<_>>(), messages[2..]);
        batch.truncate(1);
        assert_eq!(batch.iter().collect::<Vec<_>>(), messages[..1]);
    }
}
