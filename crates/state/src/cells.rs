//! The cells in memory, and their timers.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::format::{Cell, CellKey, Timer};

/// What the map, the timer set and the allocator spend on a cell besides its bytes.
const OVERHEAD: usize = 200;

#[derive(Default)]
pub struct Cells {
    /// `None` is a deleted cell that the disk may still hold.
    entries: HashMap<CellKey, Option<Cell>>,
    timers: BTreeSet<Timer>,
    bytes: usize,
}

impl Cells {
    pub fn get(&self, key: CellKey) -> Option<&Option<Cell>> {
        self.entries.get(&key)
    }

    pub fn set(&mut self, key: CellKey, entry: Option<Cell>, shadows_disk: bool) {
        let timer = |entry: &Option<Cell>| Some(Timer { due: entry.as_ref()?.due()?, cell: key });
        let size =
            |entry: &Option<Cell>| OVERHEAD + entry.as_ref().map_or(0, |cell| cell.stored().len());
        if let Some(old) = self.entries.remove(&key) {
            self.bytes -= size(&old);
            if let Some(timer) = timer(&old) {
                self.timers.remove(&timer);
            }
        }
        if entry.is_some() || shadows_disk {
            self.bytes += size(&entry);
            self.timers.extend(timer(&entry));
            self.entries.insert(key, entry);
        }
    }

    pub fn first_timer(&self) -> Option<Timer> {
        self.timers.first().copied()
    }

    /// The entries and the timers, each in key order.
    pub fn into_sorted(self) -> (Vec<(CellKey, Option<Cell>)>, BTreeSet<Timer>) {
        let mut entries: Vec<_> = self.entries.into_iter().collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        (entries, self.timers)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
