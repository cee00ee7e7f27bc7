use std::collections::BTreeSet;

use bytes::Bytes;
use ferroflow_message::Millis;
use ferroflow_message::wire::{self, Reader};
use foldhash::HashMap;

use crate::cells::Cells;
use crate::disk::DiskTier;
use crate::format::{self, Cell, CellKey, Key, Timer};
use crate::marks::{Marks, SHARDS};
use crate::{Clock, Digest, Error, KeyState, Result};

/// How many entries one call of [`Partition::sweep`] looks at.
const SWEEP_STEP: usize = 16 << 10;

/// A cell whose time has come, already removed from the state.
pub struct Fired {
    pub digest: Digest,

    pub due: Millis,
    pub value: Bytes,
}

/// What a partition knows besides its keys. It is stored as one record.
#[derive(Clone)]
struct Summary {
    clock: Clock,
    /// The shuffle offset that the state has reached. It outlives the group's own offsets.
    position: i64,
    /// Marks before this time were gone when the last sweep ended.
    swept_to: Millis,
}

impl Summary {
    fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        wire::put_i64(&mut out, self.position);
        wire::put_i64(&mut out, self.swept_to);
        self.clock.encode(&mut out);
        out
    }

    fn decode(reader: &mut Reader<'_>) -> Option<Self> {
        Some(Self {
            position: reader.i64()?,
            swept_to: reader.i64()?,
            clock: Clock::decode(reader)?,
        })
    }
}

type Mark = (Digest, Millis);

#[derive(Clone, Copy)]
enum Sweep {
    Memory { shard: usize, slot: usize },
    Disk { after: Option<Digest> },
}

/// A value before and after the open transaction.
struct Change<T> {
    old: Option<T>,
    new: Option<T>,
}

/// The state of one partition: what is committed, plus the open transaction.
pub struct Partition {
    retention: Option<Millis>,
    marks: Marks,
    cells: Cells,
    /// Older entries. Memory is looked at first.
    disk: Option<DiskTier>,
    summary: Summary,
    committed_summary: Summary,
    changed_marks: HashMap<Digest, Change<Millis>>,
    changed_cells: HashMap<CellKey, Change<Cell>>,
    /// The sweep under way, and the horizon when it began.
    sweep: Option<(Sweep, Millis)>,
}

impl Partition {
    pub(crate) fn new(retention: Option<Millis>) -> Self {
        let summary = Summary { clock: Clock::default(), position: 0, swept_to: Millis::MIN };
        Self {
            retention,
            marks: Marks::new(false),
            cells: Cells::default(),
            disk: None,
            committed_summary: summary.clone(),
            summary,
            changed_marks: HashMap::default(),
            changed_cells: HashMap::default(),
            sweep: None,
        }
    }

    pub fn clock(&mut self) -> &mut Clock {
        &mut self.summary.clock
    }

    pub fn stream_time(&self) -> Millis {
        self.summary.clock.stream_time()
    }

    /// How many cells the open transaction has touched.
    pub fn changed_cells(&self) -> usize {
        self.changed_cells.len()
    }

    pub fn position(&self) -> i64 {
        self.summary.position
    }

    pub fn set_position(&mut self, position: i64) {
        self.summary.position = position;
    }

    pub fn key(&mut self, digest: Digest) -> Result<KeyState<'_>> {
        KeyState::new(self, digest)
    }

    /// Removes and returns the cell with the earliest timer, if that is due before `time`.
    pub fn fire(&mut self, time: Millis) -> Result<Option<Fired>> {
        let timers = [self.cells.first_timer(), self.first_disk_timer(time)?];
        let Some(Timer { cell: key, due }) =
            timers.into_iter().flatten().min().filter(|timer| timer.due < time)
        else {
            return Ok(None);
        };
        let cell = self.change_cell(key, None)?;
        Ok(cell.map(|cell| Fired { digest: key.digest, due, value: cell.value() }))
    }

    fn first_disk_timer(&mut self, before: Millis) -> Result<Option<Timer>> {
        let Some(disk) = &mut self.disk else { return Ok(None) };
        while let Some(timer) = disk.first_timer()?.filter(|timer| timer.due < before) {
            let on_disk = self.cells.get(timer.cell).is_none();
            if on_disk && disk.cell(timer.cell)?.is_some_and(|cell| cell.due() == Some(timer.due)) {
                return Ok(Some(timer));
            }
            disk.spend_first_timer();
        }
        Ok(None)
    }

    /// Deletes some expired marks, and tells whether there is more of that to do.
    ///
    /// A sweep starts each quarter of the retention, so a mark is looked at about five times.
    pub fn sweep(&mut self) -> Result<bool> {
        let horizon = self.horizon();
        let interval = self.retention.map_or(Millis::MAX, |retention| (retention / 4).max(1000));
        if self.sweep.is_none() && horizon.saturating_sub(self.summary.swept_to) >= interval {
            self.sweep = Some((Sweep::Memory { shard: 0, slot: 0 }, horizon));
        }
        let Some((place, began_at)) = self.sweep else { return Ok(false) };
        let (marks, next) = self.sweep_step(place)?;
        for (digest, mark) in marks.into_iter().filter(|(_, mark)| *mark < horizon) {
            self.change_mark(digest, Some(mark), None)?;
        }
        if let Sweep::Memory { shard, slot } = place
            && slot + SWEEP_STEP >= self.marks.slot_count(shard)
        {
            self.marks.tidy(shard)?;
        }
        self.sweep = next.map(|next| (next, began_at));
        if next.is_none() {
            self.summary.swept_to = began_at;
        }
        Ok(next.is_some())
    }

    /// The marks at one place of a sweep, and the place after it.
    fn sweep_step(&self, place: Sweep) -> Result<(Vec<Mark>, Option<Sweep>)> {
        Ok(match (place, &self.disk) {
            (Sweep::Memory { shard, slot }, _) => {
                let entries = self.marks.entries(shard, slot, SWEEP_STEP);
                let next = if slot + SWEEP_STEP < self.marks.slot_count(shard) {
                    Sweep::Memory { shard, slot: slot + SWEEP_STEP }
                } else if shard + 1 < SHARDS {
                    Sweep::Memory { shard: shard + 1, slot: 0 }
                } else {
                    Sweep::Disk { after: None }
                };
                (entries.filter_map(|(digest, entry)| Some((digest, entry?))).collect(), Some(next))
            }
            (Sweep::Disk { after }, Some(disk)) => {
                let mut marks = disk.marks(after, SWEEP_STEP)?;
                let next = marks.last().map(|(digest, _)| Sweep::Disk { after: Some(*digest) });
                marks.retain(|(digest, _)| self.marks.get(*digest).is_none());
                (marks, next)
            }
            (Sweep::Disk { .. }, None) => (Vec::new(), None),
        })
    }

    /// Marks before this time have expired.
    pub(crate) fn horizon(&self) -> Millis {
        self.retention.map_or(Millis::MIN, |retention| self.stream_time().saturating_sub(retention))
    }

    pub(crate) fn mark(&self, digest: Digest) -> Result<Option<Millis>> {
        match (self.marks.get(digest), &self.disk) {
            (None, Some(disk)) => disk.mark(digest),
            (entry, _) => Ok(entry.flatten()),
        }
    }

    pub(crate) fn cell(&self, key: CellKey) -> Result<Option<Cell>> {
        match (self.cells.get(key), &self.disk) {
            (None, Some(disk)) => disk.cell(key),
            (entry, _) => Ok(entry.cloned().flatten()),
        }
    }

    pub(crate) fn change_mark(
        &mut self,
        digest: Digest,
        old: Option<Millis>,
        new: Option<Millis>,
    ) -> Result<()> {
        self.changed_marks.entry(digest).or_insert(Change { old, new }).new = new;
        Ok(self.marks.set(digest, new)?)
    }

    /// Returns the cell that was there.
    pub(crate) fn change_cell(&mut self, key: CellKey, new: Option<Cell>) -> Result<Option<Cell>> {
        let old = self.cell(key)?;
        if old != new {
            let unchanged = || Change { old: old.clone(), new: None };
            self.changed_cells.entry(key).or_insert_with(unchanged).new = new.clone();
            self.cells.set(key, new, self.disk.is_some());
        }
        Ok(old)
    }

    pub fn has_changes(&self) -> bool {
        !self.changed_marks.is_empty()
            || !self.changed_cells.is_empty()
            || self.summary.swept_to != self.committed_summary.swept_to
            || self.summary.clock.moved_since(&self.committed_summary.clock)
    }

    /// Gives the open transaction as changelog records, one for each key that changed, and then
    /// the summary.
    ///
    /// Cells come before marks. So when a crash without transactions keeps only the first of
    /// them, no record counts as seen that is not held.
    pub fn changes<E>(
        &self,
        mut write: impl FnMut(&[u8], Option<&[u8]>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        for (key, Change { new, .. }) in
            self.changed_cells.iter().filter(|(_, cell)| cell.old != cell.new)
        {
            write(&format::cell_key(*key), new.as_ref().map(Cell::stored))?;
        }
        for (digest, Change { new, .. }) in
            self.changed_marks.iter().filter(|(_, mark)| mark.old != mark.new)
        {
            write(
                &format::mark_key(*digest),
                new.map(Millis::to_be_bytes).as_ref().map(|time| &time[..]),
            )?;
        }
        write(&[format::CLOCK], Some(&self.summary.encode()))
    }

    /// Applies a committed changelog record.
    pub fn apply(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        match Key::decode(key)? {
            Key::Mark(digest) => {
                self.marks.set(digest, value.map(format::decode_mark).transpose()?)?
            }
            Key::Cell(key) => {
                self.cells.set(key, value.map(Cell::decode).transpose()?, self.disk.is_some())
            }
            Key::Clock => {
                self.summary =
                    Summary::decode(&mut Reader(value.unwrap_or_default())).ok_or(Error::Format)?;
                self.committed_summary.clone_from(&self.summary);
            }
            Key::Identity => {}
            Key::Timer(_) => return Err(Error::Format),
        }
        Ok(())
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        self.forget_changes();
        if let Some(disk) = &mut self.disk {
            for timer in disk.take_spent() {
                disk.keyspace.remove(format::timer_key(timer))?;
            }
        }
        Ok(())
    }

    fn forget_changes(&mut self) {
        self.changed_marks.clear();
        self.changed_cells.clear();
        self.committed_summary.clone_from(&self.summary);
    }

    pub(crate) fn rollback(&mut self) -> Result<()> {
        for (digest, change) in self.changed_marks.drain() {
            self.marks.set(digest, change.old)?;
        }
        for (key, change) in self.changed_cells.drain() {
            self.cells.set(key, change.old, self.disk.is_some());
        }
        self.summary.clone_from(&self.committed_summary);
        self.sweep = None;
        self.disk.iter_mut().for_each(DiskTier::rollback);
        Ok(())
    }

    pub(crate) fn attach(&mut self, disk: DiskTier) {
        self.marks.shadows_disk = true;
        self.disk = Some(disk);
    }

    pub(crate) fn disk(&self) -> Option<&DiskTier> {
        self.disk.as_ref()
    }

    pub(crate) fn into_disk(self) -> Option<DiskTier> {
        self.disk
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.marks.bytes() + self.cells.bytes()
    }

    pub(crate) fn marks_in_memory(&self) -> usize {
        self.marks.live()
    }

    /// Moves what memory holds into new files on disk. No transaction may be open.
    pub(crate) fn spill(&mut self) -> Result<()> {
        let Some(keyspace) = self.disk.as_ref().map(|disk| disk.keyspace.clone()) else {
            return Ok(());
        };
        let mut files = keyspace.start_ingestion()?;
        self.drain(|key, value| match value {
            Some(value) => files.write(key, value),
            None => files.write_tombstone(key),
        })?;
        Ok(files.finish()?)
    }

    /// Moves the open transaction into `batch`, for a partition whose home is the disk.
    pub(crate) fn write_through(&mut self, batch: &mut fjall::OwnedWriteBatch) -> Result<()> {
        let Some(keyspace) = self.disk.as_ref().map(|disk| disk.keyspace.clone()) else {
            return Ok(());
        };
        if self.has_changes() {
            batch.insert(&keyspace, [format::CLOCK], self.summary.encode());
        }
        self.forget_changes();
        self.drain(|key, value| {
            match value {
                Some(value) => batch.insert(&keyspace, key, value),
                None => batch.remove(&keyspace, key),
            }
            Ok(())
        })
    }

    /// Empties memory into `write`, in key order.
    fn drain(
        &mut self,
        mut write: impl FnMut(&[u8], Option<&[u8]>) -> fjall::Result<()>,
    ) -> Result<()> {
        let Some(disk) = &mut self.disk else { return Ok(()) };
        let (cells, timers) = std::mem::take(&mut self.cells).into_sorted();
        for (key, cell) in cells {
            write(&format::cell_key(key), cell.as_ref().map(Cell::stored))?;
        }
        for shard in 0..SHARDS {
            for (digest, mark) in self.marks.take_sorted(shard) {
                write(
                    &format::mark_key(digest),
                    mark.map(Millis::to_be_bytes).as_ref().map(|time| &time[..]),
                )?;
            }
        }
        let spent = BTreeSet::from_iter(disk.take_spent());
        for timer in timers.union(&spent) {
            write(&format::timer_key(*timer), timers.contains(timer).then_some(&[]))?;
        }
        if let Some(first) = timers.first() {
            disk.reread_from(*first);
        }
        Ok(())
    }
}
