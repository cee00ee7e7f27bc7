//! Messages, their headers, and batches of them. Payloads are bytes and stay bytes.

mod batch;
mod headers;
pub mod wire;

pub use batch::Batch;
pub use headers::{
    CONTENT_TYPE, Declarations, Header, Headers, HeadersBuf, JavaType, TYPES_HEADER,
};

/// A point in time or a length of time, in milliseconds. Points count from the Unix epoch.
pub type Millis = i64;

/// One record, borrowed from a [`Batch`]. Derive an output with `Message { payload, ..input }`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message<'a> {
    pub key: Option<&'a [u8]>,
    /// `None` is Kafka's null value.
    pub payload: Option<&'a [u8]>,
    pub headers: Headers<'a>,
    /// Set once, by the source, so that a redelivered record is the same record.
    pub timestamp: Millis,
    pub origin: Origin<'a>,
}

impl<'a> Message<'a> {
    pub fn new(payload: &'a [u8]) -> Self {
        Self { payload: Some(payload), ..Self::default() }
    }

    /// An upper bound on the bytes that the record takes in Kafka, framing aside.
    #[inline]
    pub fn size(&self) -> usize {
        self.key.map_or(0, <[u8]>::len)
            + self.payload.map_or(0, <[u8]>::len)
            + self.headers.as_bytes().len()
    }
}

/// Where the input that led to a message was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin<'a> {
    /// `None` for a source or standard input.
    pub topic: Option<&'a str>,
    pub partition: i32,
    /// The Kafka offset; with no topic, the line or message number, from 1.
    pub offset: i64,
}

impl Origin<'_> {
    /// For a message that a timer sends, long after its input was read.
    pub const UNKNOWN: Self = Self { topic: None, partition: 0, offset: -1 };
}
