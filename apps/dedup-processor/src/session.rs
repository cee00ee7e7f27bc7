//! The open sessions of `emit=close`. A key has at most one.
//!
//! A session is one cell, with the record and the timer. Repeats are noted in a second, so that
//! they do not rewrite the record, and are moved to the first when its timer fires.

use core::fmt::NumBuffer;

use ferroflow_app::wire::{self, Reader};
use ferroflow_app::{
    Declarations, Error, HeadersBuf, JavaType, KeyState, Message, Millis, Origin, Output, Result,
};

const SESSION: i64 = 0;
const REPEATS: i64 = 1;
const HEADERS: [&str; 3] = ["dedup_count", "dedup_first_time", "dedup_last_time"];

/// How both cells begin.
#[derive(Clone, Copy)]
struct Tally {
    count: i64,
    first: Millis,
    last: Millis,
    closes_at: Millis,
}

impl Tally {
    fn of_one(time: Millis, closes_at: Millis) -> Self {
        Self { count: 1, first: time, last: time, closes_at }
    }

    /// With that of a cell, if there is one.
    fn plus(self, cell: Option<&[u8]>) -> Result<Self> {
        let Some((other, _)) = cell.map(Self::decode).transpose()? else { return Ok(self) };
        Ok(Self {
            count: self.count.checked_add(other.count).ok_or_else(damaged)?,
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            closes_at: self.closes_at.max(other.closes_at),
        })
    }

    fn encode(self, out: &mut Vec<u8>) {
        out.clear();
        for number in [self.count, self.first, self.last, self.closes_at] {
            wire::put_i64(out, number);
        }
    }

    /// With the rest of the cell.
    fn decode(cell: &[u8]) -> Result<(Self, &[u8])> {
        let mut reader = Reader(cell);
        let mut number = || reader.i64().ok_or_else(damaged);
        let tally =
            Self { count: number()?, first: number()?, last: number()?, closes_at: number()? };
        Ok((tally, reader.0))
    }
}

pub struct Sessions {
    declarations: Declarations,
    headers: HeadersBuf,
    cell: Vec<u8>,
}

impl Sessions {
    pub fn new() -> Self {
        let declarations = Declarations::new(HEADERS.map(|name| (name, JavaType::Long)));
        Self { declarations, headers: HeadersBuf::default(), cell: Vec::new() }
    }

    /// Holds `message`. The key's earlier session closes now, if its timer has yet to fire.
    pub fn open(
        &mut self,
        message: Message<'_>,
        time: Millis,
        closes_at: Millis,
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        if let Some(session) = state.get(SESSION)? {
            let (tally, record) = Tally::decode(&session)?;
            self.send(tally.plus(state.take(REPEATS)?.as_deref())?, record, out)?;
        }
        Tally::of_one(time, closes_at).encode(&mut self.cell);
        wire::put_message(&mut self.cell, message);
        Ok(state.put(SESSION, &self.cell, Some(closes_at))?)
    }

    /// Counts a repeat, unless it comes after its session's record was sent.
    pub fn extend(
        &mut self,
        time: Millis,
        closes_at: Millis,
        state: &mut KeyState<'_>,
    ) -> Result<()> {
        if state.get(SESSION)?.is_none() {
            return Ok(());
        }
        Tally::of_one(time, closes_at).plus(state.get(REPEATS)?.as_deref())?.encode(&mut self.cell);
        Ok(state.put(REPEATS, &self.cell, None)?)
    }

    /// Closes the session, unless repeats have put that off.
    pub fn on_timer(
        &mut self,
        session: &[u8],
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let (own, record) = Tally::decode(session)?;
        let tally = own.plus(state.take(REPEATS)?.as_deref())?;
        if tally.closes_at == own.closes_at {
            return self.send(tally, record, out);
        }
        tally.encode(&mut self.cell);
        self.cell.extend_from_slice(record);
        Ok(state.put(SESSION, &self.cell, Some(tally.closes_at))?)
    }

    fn send(&mut self, tally: Tally, record: &[u8], out: &mut Output<'_>) -> Result<()> {
        let message = Reader(record).message().ok_or_else(damaged)?;
        self.declarations.inherit(message.headers, &mut self.headers);
        for (name, number) in HEADERS.into_iter().zip([tally.count, tally.first, tally.last]) {
            self.headers.push_bytes(name, number.format_into(&mut NumBuffer::new()).as_bytes());
        }
        out.send(Message {
            headers: self.headers.as_headers(),
            origin: Origin::UNKNOWN,
            ..message
        });
        Ok(())
    }
}

fn damaged() -> Error {
    Error::fatal("a stored session is damaged")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_would_overflow_is_damage() {
        let (one, mut cell) = (Tally::of_one(0, 0), Vec::new());
        Tally { count: i64::MAX, ..one }.encode(&mut cell);
        assert!(matches!(one.plus(Some(&cell)), Err(Error::Fatal(_))));
    }
}
