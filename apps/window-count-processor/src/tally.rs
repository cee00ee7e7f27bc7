//! A count, as a cell holds it and as a result shows it.

use std::io::Write;

use ferroflow_app::wire::{self, Reader};
use ferroflow_app::{CONTENT_TYPE, Error, HeadersBuf, Message, Millis, Origin, Output, Result};

/// What a tally's timer is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    SendAtClose = 0,
    SendAtCommit = 1,
    /// It has been sent as it is, and waits to be dropped.
    Expire = 2,
}

#[derive(Clone, Copy)]
pub struct Tally<'a> {
    pub start: Millis,
    /// Exclusive.
    pub end: Millis,
    pub count: i64,
    /// The latest timestamp of its records. An old event time there would let retention strike.
    pub stamp: Millis,
    pub duty: Duty,
    /// As JSON.
    pub key: &'a [u8],
}

impl<'a> Tally<'a> {
    /// The two counts as one, over the span of both.
    pub fn merged(self, other: Tally<'_>) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            count: self.count.saturating_add(other.count),
            stamp: self.stamp.max(other.stamp),
            ..self
        }
    }

    pub fn encode(self, out: &mut Vec<u8>) {
        out.clear();
        [self.start, self.end, self.count, self.stamp]
            .into_iter()
            .for_each(|number| wire::put_i64(out, number));
        out.push(self.duty as u8);
        out.extend_from_slice(self.key);
    }

    pub fn decode(cell: &'a [u8]) -> Result<Self> {
        let reader = &mut Reader(cell);
        let mut read = || {
            Some(Self {
                start: reader.i64()?,
                end: reader.i64()?,
                count: reader.i64()?,
                stamp: reader.i64()?,
                duty: *[Duty::SendAtClose, Duty::SendAtCommit, Duty::Expire]
                    .get(usize::from(reader.array::<1>()?[0]))?,
                key: reader.0,
            })
        };
        read().ok_or_else(|| Error::fatal("a stored count is damaged"))
    }
}

pub struct Results {
    headers: HeadersBuf,
    key: Vec<u8>,
    payload: Vec<u8>,
}

impl Results {
    pub fn new() -> Self {
        let headers = HeadersBuf::of_texts(&[(CONTENT_TYPE, "application/json")]);
        Self { headers, key: Vec::new(), payload: Vec::new() }
    }

    /// The record's key is its payload without the count.
    pub fn send(&mut self, tally: Tally<'_>, out: &mut Output<'_>) {
        let [start, end] = [tally.start, tally.end].map(rfc_3339);
        self.key.clear();
        self.key.extend_from_slice(br#"{"key":"#);
        self.key.extend_from_slice(tally.key);
        write!(self.key, r#","start":"{start}","end":"{end}""#).ok();
        self.payload.clone_from(&self.key);
        write!(self.payload, r#","count":{}}}"#, tally.count).ok();
        self.key.push(b'}');
        out.send(Message {
            key: Some(&self.key),
            payload: Some(&self.payload),
            headers: self.headers.as_headers(),
            timestamp: tally.stamp,
            origin: Origin::UNKNOWN,
        });
    }
}

pub fn rfc_3339(time: Millis) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(time).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_count_does_not_overflow() {
        let tally =
            Tally { start: 0, end: 1, count: i64::MAX, stamp: 0, duty: Duty::Expire, key: b"1" };
        assert_eq!(tally.merged(tally).count, i64::MAX);
    }
}
