//! The open sessions of `emit=close`. A key has at most one.
//!
//! A session is two cells, so that a repeat rewrites the small tally and not the record.

use ferroflow_app::wire::{self, Reader};
use ferroflow_app::{
    Declarations, Error, HeadersBuf, JavaType, KeyState, Message, Millis, Origin, Output, Result,
};

const TALLY: i64 = 0;
const RECORD: i64 = 1;
const HEADERS: [&str; 3] = ["dedup_count", "dedup_first_time", "dedup_last_time"];

/// The count, the first time and the last time.
type Tally = [i64; 3];

pub struct Sessions {
    declarations: Declarations,
    headers: HeadersBuf,
    record: Vec<u8>,
}

impl Sessions {
    pub fn new() -> Self {
        let declarations = Declarations::new(HEADERS.map(|name| (name, JavaType::Long)));
        Self { declarations, headers: HeadersBuf::default(), record: Vec::new() }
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
        if let Some(tally) = state.get(TALLY)? {
            self.close(&tally, state, out)?;
        }
        self.record.clear();
        wire::put_message(&mut self.record, message);
        state.put(RECORD, &self.record, None)?;
        store([1, time, time], closes_at, state)
    }

    /// Counts a repeat, unless it comes after its session's record was sent.
    pub fn extend(
        &mut self,
        time: Millis,
        closes_at: Millis,
        state: &mut KeyState<'_>,
    ) -> Result<()> {
        let Some(tally) = state.get(TALLY)? else { return Ok(()) };
        let [count, first, last] = decode(&tally)?;
        store([count + 1, first.min(time), last.max(time)], closes_at, state)
    }

    pub fn close(
        &mut self,
        tally: &[u8],
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        // Without transactions a crash can keep a tally alone. Its record is then read again.
        let Some(record) = state.take(RECORD)? else { return Ok(()) };
        let message = Reader(&record).message().ok_or_else(damaged)?;
        self.declarations.inherit(message.headers, &mut self.headers);
        for (name, number) in HEADERS.into_iter().zip(decode(tally)?) {
            self.headers.push_bytes(name, itoa::Buffer::new().format(number).as_bytes());
        }
        out.send(Message {
            headers: self.headers.as_headers(),
            origin: Origin::UNKNOWN,
            ..message
        });
        Ok(())
    }
}

fn store(tally: Tally, closes_at: Millis, state: &mut KeyState<'_>) -> Result<()> {
    Ok(state.put(TALLY, tally.map(i64::to_be_bytes).as_flattened(), Some(closes_at))?)
}

fn decode(tally: &[u8]) -> Result<Tally> {
    let mut reader = Reader(tally);
    let mut number = || reader.i64().ok_or_else(damaged);
    Ok([number()?, number()?, number()?])
}

fn damaged() -> Error {
    Error::fatal("a stored session is damaged")
}
