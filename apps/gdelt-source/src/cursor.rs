//! What the source remembers. `docs/formats.md` describes how it is stored.

use std::collections::BTreeMap;
use std::ops::Range;

use ferroflow_app::Millis;
use ferroflow_app::wire::{self, Reader};

use crate::HOUR;
use crate::article::{Article, Id};

const VERSION: u8 = 1;
const NO_START: Millis = Millis::MIN;
/// The newest article is often half an hour old, and can be 80 minutes.
const FIRST_REACH: Millis = 2 * HOUR;
const MAX_LISTED_WINDOWS: usize = 2000;

/// The articles that the options ask for.
#[derive(Clone)]
pub struct Wanted {
    pub query: String,
    pub start: Option<Millis>,
    pub end: Option<Millis>,
}

impl Wanted {
    /// Each backfill has a cursor of its own, so that it leaves the live one where it is.
    pub fn cursor_name(&self) -> String {
        match self.start.zip(self.end) {
            Some((start, end)) => format!("{start} {end} {}", self.query),
            None => "live".into(),
        }
    }
}

pub struct Cursor {
    query: String,
    start: Millis,
    /// Where asking goes on. All batches before it have been read for the last time.
    pub from: Millis,
    /// Articles before this are not wanted, or may have been sent.
    forgotten_before: Millis,
    /// The articles since then that have been sent, and their batches.
    sent: BTreeMap<Id, Millis>,
    /// For a backfill's closing summary.
    pub empty_windows: Windows,
    pub gaps: Windows,
}

impl Cursor {
    pub fn new(wanted: &Wanted, now: Millis) -> Self {
        let start = wanted.start.unwrap_or(NO_START);
        Self {
            query: wanted.query.clone(),
            start,
            from: wanted.start.unwrap_or(now - FIRST_REACH),
            forgotten_before: start,
            sent: BTreeMap::new(),
            empty_windows: Windows::default(),
            gaps: Windows::default(),
        }
    }

    /// Dropping `start` from the options changes nothing: it has had its effect.
    pub fn serves(&self, wanted: &Wanted) -> bool {
        self.query == wanted.query && wanted.start.is_none_or(|start| start == self.start)
    }

    /// Notes that the article is sent, and tells whether it is new. One with no batch is
    /// remembered for as long as it recurs, as if it were of `newest`.
    pub fn admit(&mut self, article: &Article, newest: Millis) -> bool {
        let batch = article.batch.unwrap_or(newest.max(self.from));
        batch >= self.forgotten_before && self.sent.insert(article.id, batch).is_none()
    }

    pub fn advance_to(&mut self, time: Millis) {
        if time > self.from {
            (self.from, self.forgotten_before) = (time, time);
            self.sent.retain(|_, batch| *batch >= time);
        }
    }

    /// The batches of the articles that the cursor covers.
    pub fn batches(&self) -> impl Iterator<Item = Millis> {
        self.sent.values().copied()
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![VERSION];
        wire::put_bytes(&mut out, Some(self.query.as_bytes()));
        [self.start, self.from, self.forgotten_before]
            .into_iter()
            .for_each(|time| wire::put_i64(&mut out, time));
        put_pairs(&mut out, self.sent.iter().map(|(id, batch)| (*id, *batch)));
        for Windows(windows) in [&self.empty_windows, &self.gaps] {
            put_pairs(&mut out, windows.iter().map(|window| (window.start, window.end)));
        }
        out
    }

    /// `None` if the bytes are no cursor of this version.
    pub fn decode(stored: &[u8]) -> Option<Self> {
        let reader = &mut Reader(stored.strip_prefix(&[VERSION])?);
        let windows = |reader: &mut Reader<'_>| {
            Some(Windows(pairs(reader)?.into_iter().map(|(start, end)| start..end).collect()))
        };
        Some(Self {
            query: str::from_utf8(reader.bytes()??).ok()?.into(),
            start: reader.i64()?,
            from: reader.i64()?,
            forgotten_before: reader.i64()?,
            sent: pairs(reader)?.into_iter().collect(),
            empty_windows: windows(reader)?,
            gaps: windows(reader)?,
        })
    }
}

fn put_pairs(out: &mut Vec<u8>, pairs: impl ExactSizeIterator<Item = (i64, i64)>) {
    wire::put_i64(out, pairs.len() as i64);
    pairs.flat_map(<[i64; 2]>::from).for_each(|number| wire::put_i64(out, number));
}

fn pairs(reader: &mut Reader<'_>) -> Option<Vec<(i64, i64)>> {
    (0..reader.i64()?).map(|_| Some((reader.i64()?, reader.i64()?))).collect()
}

/// Spans of time, in order.
#[derive(Default)]
pub struct Windows(pub Vec<Range<Millis>>);

impl Windows {
    /// Joins neighbours. Once the list is full, its last window grows to cover the rest.
    pub fn add(&mut self, window: Range<Millis>) {
        let is_full = self.0.len() >= MAX_LISTED_WINDOWS;
        match self.0.last_mut() {
            Some(last) if is_full || last.end >= window.start => last.end = window.end,
            _ => self.0.push(window),
        }
    }
}
