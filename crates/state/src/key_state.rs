use bytes::Bytes;
use ferroflow_message::Millis;

use crate::format::{Cell, CellKey};
use crate::{Digest, Partition, Result};

/// The state of one key, as a keyed processor sees it.
pub struct KeyState<'a> {
    partition: &'a mut Partition,
    digest: Digest,
    /// What the partition holds, which may have expired without having been swept yet.
    stored_mark: Option<Millis>,
}

impl<'a> KeyState<'a> {
    /// A due time for a timer that fires before the next commit, wherever stream time stands.
    pub const AT_COMMIT: Millis = Millis::MIN;

    pub(crate) fn new(partition: &'a mut Partition, digest: Digest) -> Result<Self> {
        Ok(Self { stored_mark: partition.mark(digest)?, partition, digest })
    }

    pub fn stream_time(&self) -> Millis {
        self.partition.stream_time()
    }

    /// The key's mark, until stream time has passed it by the processor's retention.
    pub fn mark(&self) -> Option<Millis> {
        self.stored_mark.filter(|&mark| mark >= self.partition.horizon())
    }

    pub fn set_mark(&mut self, mark: Millis) -> Result<()> {
        let old = self.stored_mark.replace(mark);
        self.partition.change_mark(self.digest, old, Some(mark))
    }

    pub fn clear_mark(&mut self) -> Result<()> {
        self.partition.change_mark(self.digest, self.stored_mark.take(), None)
    }

    pub fn get(&self, slot: i64) -> Result<Option<Bytes>> {
        Ok(self.partition.cell(self.cell_key(slot))?.map(|cell| cell.value()))
    }

    /// Fills a cell. Once time has passed `due`, the cell is removed and handed to the processor.
    pub fn put(&mut self, slot: i64, value: &[u8], due: Option<Millis>) -> Result<()> {
        self.partition.change_cell(self.cell_key(slot), Some(Cell::new(value, due))).map(drop)
    }

    /// Removes a cell and its timer.
    pub fn take(&mut self, slot: i64) -> Result<Option<Bytes>> {
        Ok(self.partition.change_cell(self.cell_key(slot), None)?.map(|cell| cell.value()))
    }

    fn cell_key(&self, slot: i64) -> CellKey {
        CellKey { digest: self.digest, slot }
    }
}
