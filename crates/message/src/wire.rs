//! The building blocks of Ferroflow's stored formats. Numbers are big-endian.

use crate::{Headers, Message, Origin};

/// What [`put_message`] adds to a message's size.
pub(crate) const MESSAGE_FRAMING: usize = 28;
const NULL_LENGTH: u32 = u32::MAX;

/// Appends a 4-byte length, all ones for null, and the bytes.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    out.extend_from_slice(&bytes.map_or(NULL_LENGTH, |bytes| bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes.unwrap_or_default());
}

/// Like `put_bytes`, for what `write` appends.
pub fn put_written(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.extend([0; 4]);
    let start = out.len();
    write(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
}

#[inline]
pub fn put_i64(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(&number.to_be_bytes());
}

/// Appends the timestamp, origin offset, key, headers and payload.
#[inline]
pub fn put_message(out: &mut Vec<u8>, message: Message<'_>) {
    put_i64(out, message.timestamp);
    put_i64(out, message.origin.offset);
    put_bytes(out, message.key);
    put_bytes(out, Some(message.headers.as_bytes()));
    put_bytes(out, message.payload);
}

/// Reads what the `put_` functions wrote. Each method gives `None` when the bytes run out.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*head)
    }

    #[inline]
    pub fn i64(&mut self) -> Option<i64> {
        self.array().map(i64::from_be_bytes)
    }

    #[inline]
    pub fn bytes(&mut self) -> Option<Option<&'a [u8]>> {
        match u32::from_be_bytes(self.array()?) {
            NULL_LENGTH => Some(None),
            length => self.0.split_off(..length as usize).map(Some),
        }
    }

    #[inline]
    pub fn message(&mut self) -> Option<Message<'a>> {
        Some(Message {
            timestamp: self.i64()?,
            origin: Origin { offset: self.i64()?, ..Origin::default() },
            key: self.bytes()?,
            headers: Headers::from_bytes(self.bytes()??),
            payload: self.bytes()?,
        })
    }
}
