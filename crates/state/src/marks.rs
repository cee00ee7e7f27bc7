//! The marks in memory, at 30 to 36 bytes each.
//!
//! A general hash map doubles, so it costs up to 57 bytes a mark, and more while it grows. This
//! table grows one shard at a time, by a fifth, in mappings that go straight back to the system.

use std::io;

use ferroflow_message::Millis;
use memmap2::MmapMut;

use crate::Digest;

const SHARD_BITS: u32 = 5;
pub const SHARDS: usize = 1 << SHARD_BITS;
const FEWEST_SLOTS: usize = 4096 / size_of::<Slot>();

/// A mark, or `None` for a deleted one, which may hide a mark on disk.
pub type Entry = Option<Millis>;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Slot {
    digest: Digest,
    /// The time with its sign bit flipped, so that fresh memory reads as vacant.
    code: u64,
}

impl Slot {
    const VACANT: u64 = 0;
    const DELETED: u64 = 1;

    fn new(digest: Digest, entry: Entry) -> Self {
        let code = |time: Millis| ((time ^ i64::MIN) as u64).max(Self::DELETED + 1);
        Self { digest, code: entry.map_or(Self::DELETED, code) }
    }

    fn entry(&self) -> Option<Entry> {
        let live = self.code != Self::DELETED;
        (self.code != Self::VACANT).then_some(live.then_some(self.code as i64 ^ i64::MIN))
    }
}

#[derive(Default)]
struct Shard {
    memory: Option<MmapMut>,
    occupied: usize,
    deleted: usize,
}

impl Shard {
    fn slots(&self) -> &[Slot] {
        self.memory.as_deref().map_or(&[], bytemuck::cast_slice)
    }
}

/// Linear probing: the slot that holds `digest`, or the vacant one where it belongs.
fn probe(slots: &[Slot], digest: Digest, seed: u64) -> usize {
    let hash = digest.low().wrapping_mul(seed);
    let mut index = ((u128::from(hash) * slots.len() as u128) >> 64) as usize;
    while slots[index].code != Slot::VACANT && slots[index].digest != digest {
        index = if index + 1 == slots.len() { 0 } else { index + 1 };
    }
    index
}

pub struct Marks {
    /// Split by the digest's first bits, so that shard order is key order.
    shards: [Shard; SHARDS],
    /// Random, so that nobody can pick keys that crowd one place.
    seed: u64,
    /// Whether deleted entries must stay, because the disk may hold their marks.
    pub shadows_disk: bool,
}

impl Marks {
    pub fn new(shadows_disk: bool) -> Self {
        Self { shards: Default::default(), seed: fastrand::u64(..) | 1, shadows_disk }
    }

    fn shard_of(digest: Digest) -> usize {
        usize::from(digest.0[0] >> (8 - SHARD_BITS))
    }

    pub fn get(&self, digest: Digest) -> Option<Entry> {
        let slots = self.shards[Self::shard_of(digest)].slots();
        if slots.is_empty() { None } else { slots[probe(slots, digest, self.seed)].entry() }
    }

    pub fn set(&mut self, digest: Digest, entry: Entry) -> io::Result<()> {
        let index = Self::shard_of(digest);
        if self.shards[index].occupied * 5 >= self.shards[index].slots().len() * 4 {
            self.rebuild(index)?;
        }
        let shard = &mut self.shards[index];
        let slots: &mut [Slot] =
            shard.memory.as_deref_mut().map_or(&mut [], bytemuck::cast_slice_mut);
        let old = std::mem::replace(
            &mut slots[probe(slots, digest, self.seed)],
            Slot::new(digest, entry),
        );
        shard.occupied += usize::from(old.code == Slot::VACANT);
        shard.deleted += usize::from(entry.is_none());
        shard.deleted -= usize::from(old.code == Slot::DELETED);
        Ok(())
    }

    /// Gives back the memory of a shard's deleted entries, if they are many.
    pub fn tidy(&mut self, shard: usize) -> io::Result<()> {
        let Shard { occupied, deleted, .. } = self.shards[shard];
        if !self.shadows_disk && deleted * 4 > occupied { self.rebuild(shard) } else { Ok(()) }
    }

    fn rebuild(&mut self, index: usize) -> io::Result<()> {
        let old = &self.shards[index];
        let deleted = if self.shadows_disk { old.deleted } else { 0 };
        let occupied = old.occupied - old.deleted + deleted;
        let mut memory =
            MmapMut::map_anon((occupied * 3 / 2).max(FEWEST_SLOTS) * size_of::<Slot>())?;
        let slots: &mut [Slot] = bytemuck::cast_slice_mut(&mut memory);
        let lowest_kept = if self.shadows_disk { Slot::DELETED } else { Slot::DELETED + 1 };
        for slot in old.slots().iter().filter(|slot| slot.code >= lowest_kept) {
            slots[probe(slots, slot.digest, self.seed)] = *slot;
        }
        self.shards[index] = Shard { memory: Some(memory), occupied, deleted };
        Ok(())
    }

    pub fn slot_count(&self, shard: usize) -> usize {
        self.shards[shard].slots().len()
    }

    /// The entries in up to `count` slots of a shard, from slot `from` on.
    pub fn entries(
        &self,
        shard: usize,
        from: usize,
        count: usize,
    ) -> impl Iterator<Item = (Digest, Entry)> {
        let slots = self.shards[shard].slots().iter().skip(from).take(count);
        slots.filter_map(|slot| Some((slot.digest, slot.entry()?)))
    }

    /// Empties a shard, and returns its entries in key order.
    pub fn take_sorted(&mut self, shard: usize) -> Vec<(Digest, Entry)> {
        let mut entries = Vec::with_capacity(self.shards[shard].occupied);
        entries.extend(self.entries(shard, 0, usize::MAX));
        self.shards[shard] = Shard::default();
        entries.sort_unstable_by_key(|(digest, _)| u128::from_be_bytes(digest.0));
        entries
    }

    pub fn bytes(&self) -> usize {
        self.shards.iter().map(|shard| size_of_val(shard.slots())).sum()
    }

    pub fn live(&self) -> usize {
        self.shards.iter().map(|shard| shard.occupied - shard.deleted).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_costs_at_most_36_bytes_and_deleting_frees_them() {
        let digest = |n: usize| Digest::of(&n.to_be_bytes());
        let mut marks = Marks::new(false);
        for n in 1..=200_000 {
            marks.set(digest(n), Some(n as Millis - 9)).unwrap();
            assert!(n < 10_000 || marks.bytes() <= 36 * n, "{} bytes for {n}", marks.bytes());
        }
        assert!((1..=200_000).all(|n| marks.get(digest(n)) == Some(Some(n as Millis - 9))));

        (10_001..=200_000).for_each(|n| marks.set(digest(n), None).unwrap());
        (0..SHARDS).for_each(|shard| marks.tidy(shard).unwrap());
        assert_eq!(marks.live(), 10_000);
        assert!(marks.bytes() <= 36 * 10_000);
    }
}
