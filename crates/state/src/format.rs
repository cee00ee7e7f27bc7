//! The keys and values of state records, which the changelog and the disk share.
//! `docs/formats.md` describes them.

use bytes::Bytes;
use ferroflow_message::Millis;
use ferroflow_message::wire::{self, Reader};

use crate::{Error, Result};

const CELL: u8 = b'c';
pub const IDENTITY: u8 = b'i';
pub const CLOCK: u8 = b'k';
pub const MARK: u8 = b'm';
const NOTE: u8 = b'n';
/// Timer records index cells by due time. They exist on disk only.
pub const TIMER: u8 = b't';

const NO_TIMER: Millis = Millis::MAX;

/// What is kept of a key: the first 128 bits of its BLAKE3 hash.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable,
)]
#[repr(transparent)]
pub struct Digest(pub [u8; 16]);

impl Digest {
    pub fn of(key: &[u8]) -> Self {
        let mut digest = Self::default();
        digest.0.copy_from_slice(&blake3::hash(key).as_bytes()[..16]);
        digest
    }

    /// The key's state partition. Stored state depends on this rule.
    pub fn partition(self, count: usize) -> usize {
        (self.low() % count as u64) as usize
    }

    pub(crate) fn low(self) -> u64 {
        u128::from_be_bytes(self.0) as u64
    }
}

impl std::hash::Hash for Digest {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.low());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellKey {
    pub digest: Digest,
    pub slot: i64,
}

/// A cell as it is stored: its due time, then the app's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell(Bytes);

impl Cell {
    pub fn new(value: &[u8], due: Option<Millis>) -> Self {
        let mut stored = Vec::with_capacity(8 + value.len());
        wire::put_i64(&mut stored, due.unwrap_or(NO_TIMER));
        stored.extend_from_slice(value);
        Self(stored.into())
    }

    pub fn decode(stored: &[u8]) -> Result<Self> {
        Reader(stored).i64().ok_or(Error::Format)?;
        Ok(Self(Bytes::copy_from_slice(stored)))
    }

    pub fn stored(&self) -> &[u8] {
        &self.0
    }

    pub fn due(&self) -> Option<Millis> {
        Reader(&self.0).i64().filter(|&due| due != NO_TIMER)
    }

    pub fn value(&self) -> Bytes {
        self.0.slice(8..)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer {
    pub due: Millis,
    pub cell: CellKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Cell(CellKey),
    Identity,
    Clock,
    Mark(Digest),
    Timer(Timer),
}

impl Key {
    pub fn decode(key: &[u8]) -> Result<Self> {
        let mut reader = Reader(key);
        let cell = |reader: &mut Reader| {
            Some(CellKey { digest: Digest(reader.array()?), slot: unordered(reader.array()?) })
        };
        let mut read = || match reader.array()? {
            [CELL] => cell(&mut reader).map(Self::Cell),
            [IDENTITY] => Some(Self::Identity),
            [CLOCK] => Some(Self::Clock),
            [MARK] => Some(Self::Mark(Digest(reader.array()?))),
            [TIMER] => Some(Self::Timer(Timer {
                due: unordered(reader.array()?),
                cell: cell(&mut reader)?,
            })),
            _ => None,
        };
        read().ok_or(Error::Format)
    }
}

pub fn mark_key(digest: Digest) -> [u8; 17] {
    let mut key = [MARK; 17];
    key[1..].copy_from_slice(&digest.0);
    key
}

pub fn note_key(name: &str) -> Vec<u8> {
    [&[NOTE], name.as_bytes()].concat()
}

pub fn cell_key(cell: CellKey) -> [u8; 25] {
    let mut key = [CELL; 25];
    key[1..17].copy_from_slice(&cell.digest.0);
    key[17..].copy_from_slice(&ordered(cell.slot));
    key
}

pub fn timer_key(timer: Timer) -> [u8; 33] {
    let mut key = [TIMER; 33];
    key[1..9].copy_from_slice(&ordered(timer.due));
    key[9..].copy_from_slice(&cell_key(timer.cell)[1..]);
    key
}

pub fn decode_mark(value: &[u8]) -> Result<Millis> {
    value.try_into().map(Millis::from_be_bytes).map_err(|_| Error::Format)
}

/// With the sign bit flipped, byte order is numeric order.
fn ordered(number: i64) -> [u8; 8] {
    (number ^ i64::MIN).to_be_bytes()
}

fn unordered(bytes: [u8; 8]) -> i64 {
    i64::from_be_bytes(bytes) ^ i64::MIN
}
