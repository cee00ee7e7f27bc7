//! The records of a shuffle topic. `docs/formats.md` describes them.
//!
//! One Kafka record carries many messages, since the client's cost per record is what limits
//! a keyed processor.

use ferroflow_app::wire::{self, Reader};
use ferroflow_app::{Batch, Digest, Message, Millis};
use ferroflow_state::{Lane, Progress};

const VERSION: u8 = 1;
const MESSAGES: u8 = b'm';
const PROGRESS: u8 = b'p';

/// The lane count of a bundle that says nothing about time.
pub const NO_LANES: usize = 0;

/// At most what a bundle of one message takes besides that message's size.
pub const OVERHEAD: usize = 512;

/// A message on its way to its key's state.
pub struct Entry<'a> {
    pub key: Option<Digest>,
    pub time: Millis,
    /// How far the message's lane had come, this message included.
    pub lane_time: Millis,
    pub message: Message<'a>,
}

pub enum Content<'a> {
    /// Entries from one lane, read at the wall time `at` from this topic and partition.
    Messages {
        lane: Lane,
        at: Millis,
        topic: Option<&'a str>,
        partition: i32,
        entries: Vec<Entry<'a>>,
    },
    Progress(Vec<(Lane, Progress)>),
}

pub struct Bundle<'a> {
    /// How many lanes the keyed processor has in all.
    pub lane_count: usize,
    pub content: Content<'a>,
}

fn begin(out: &mut Vec<u8>, kind: u8, lane_count: usize) {
    out.extend([VERSION, kind]);
    wire::put_i64(out, lane_count as i64);
}

pub fn begin_messages(out: &mut Vec<u8>, lane_count: usize, lane: Lane, at: Millis, input: &Batch) {
    begin(out, MESSAGES, lane_count);
    wire::put_i64(out, lane);
    wire::put_i64(out, at);
    wire::put_bytes(out, input.topic.as_deref().map(str::as_bytes));
    out.extend(input.partition.to_be_bytes());
}

pub fn put_entry(out: &mut Vec<u8>, entry: &Entry<'_>) {
    wire::put_bytes(out, entry.key.as_ref().map(|digest| &digest.0[..]));
    wire::put_i64(out, entry.time);
    wire::put_i64(out, entry.lane_time);
    wire::put_message(out, entry.message);
}

pub fn put_progress(out: &mut Vec<u8>, lane_count: usize, lanes: &[(Lane, Progress)]) {
    begin(out, PROGRESS, lane_count);
    lanes.iter().for_each(|(lane, progress)| progress.encode(*lane, out));
}

/// `None` if the bytes are no bundle of this version.
pub fn decode(bytes: &[u8]) -> Option<Bundle<'_>> {
    let reader = &mut Reader(bytes);
    let ([VERSION, kind], lane_count) = (reader.array()?, reader.i64()?.try_into().ok()?) else {
        return None;
    };
    let content = match kind {
        MESSAGES => Content::Messages {
            lane: reader.i64()?,
            at: reader.i64()?,
            topic: reader.bytes()?.map(str::from_utf8).transpose().ok()?,
            partition: i32::from_be_bytes(reader.array()?),
            entries: rest(reader, decode_entry)?,
        },
        PROGRESS => Content::Progress(rest(reader, Progress::decode)?),
        _ => return None,
    };
    Some(Bundle { lane_count, content })
}

fn decode_entry<'a>(reader: &mut Reader<'a>) -> Option<Entry<'a>> {
    Some(Entry {
        key: reader.bytes()?.map(TryInto::try_into).transpose().ok()?.map(Digest),
        time: reader.i64()?,
        lane_time: reader.i64()?,
        message: reader.message()?,
    })
}

fn rest<'a, T>(
    reader: &mut Reader<'a>,
    item: impl Fn(&mut Reader<'a>) -> Option<T>,
) -> Option<Vec<T>> {
    std::iter::from_fn(|| (!reader.is_empty()).then(|| item(reader))).collect()
}
