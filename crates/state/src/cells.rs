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
        let (new_timer, is_kept) = (timer(&entry), entry.is_some() || shadows_disk);
        let old = if is_kept {
            self.bytes += size(&entry);
            self.entries.insert(key, entry)
        } else {
            self.entries.remove(&key)
        };
        self.bytes -= old.as_ref().map_or(0, size);
        let old_timer = old.as_ref().and_then(timer);
        if old_timer != new_timer {
            old_timer.inspect(|timer| _ = self.timers.remove(timer));
            self.timers.extend(new_timer);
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
