use std::collections::BTreeMap;
use std::path::PathBuf;

use ferroflow_message::Millis;

use crate::{Directory, Identity, Partition, Result, format};

/// The state partitions that one keyed processor holds, within one memory budget.
pub struct Store {
    partitions: BTreeMap<i32, Partition>,
    retention: Option<Millis>,
    max_memory: usize,
    cache_parent: PathBuf,
    /// Opened when memory first runs over.
    cache: Option<Directory>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub keys_in_memory: usize,
    pub memory_bytes: usize,
    pub disk_bytes: u64,
}

impl Store {
    /// Marks last for `retention` of stream time, or for ever. What does not fit in `max_memory`
    /// goes to a disposable folder under `cache_parent`.
    pub fn new(retention: Option<Millis>, max_memory: usize, cache_parent: PathBuf) -> Self {
        Self { partitions: BTreeMap::new(), retention, max_memory, cache_parent, cache: None }
    }

    /// Makes the state called `name` in `directory` this store's only partition.
    /// From then on, [`Directory::commit`] commits it.
    pub fn load(&mut self, directory: &Directory, name: &str, identity: &Identity) -> Result<()> {
        let disk = directory.tier(name)?;
        match disk.keyspace.get([format::IDENTITY])? {
            Some(stored) => identity.check(&stored)?,
            None => disk.keyspace.insert([format::IDENTITY], identity.encode())?,
        }
        let partition = self.partition(0);
        if let Some(summary) = disk.keyspace.get([format::CLOCK])? {
            partition.apply(&[format::CLOCK], Some(&summary))?;
        }
        partition.attach(disk);
        Ok(())
    }

    /// The partition with that number, which starts empty.
    pub fn partition(&mut self, number: i32) -> &mut Partition {
        self.partitions.entry(number).or_insert_with(|| Partition::new(self.retention))
    }

    pub fn partitions(&mut self) -> impl Iterator<Item = (i32, &mut Partition)> {
        self.partitions.iter_mut().map(|(number, partition)| (*number, partition))
    }

    pub fn retain(&mut self, keep: impl Fn(i32) -> bool) -> Result<()> {
        for (_, dropped) in self.partitions.extract_if(.., |number, _| !keep(*number)) {
            if let (Some(cache), Some(disk)) = (&self.cache, dropped.into_disk()) {
                cache.delete(disk)?;
            }
        }
        Ok(())
    }

    /// Ends the open transaction, whose changes are safe elsewhere, and keeps to the budget.
    pub fn commit(&mut self) -> Result<()> {
        self.partitions.values_mut().try_for_each(Partition::commit)?;
        // Once the disk is in use, its cache takes 3/8 of the budget, and its writers 1/8.
        while self.memory_bytes() > self.max_memory / if self.cache.is_some() { 2 } else { 1 } {
            let cache = match &mut self.cache {
                Some(cache) => cache,
                none => none.insert(Directory::cache(&self.cache_parent, self.max_memory / 8 * 3)?),
            };
            let largest =
                self.partitions.iter_mut().max_by_key(|(_, partition)| partition.memory_bytes());
            let Some((number, partition)) = largest else { break };
            if partition.disk().is_none() {
                partition.attach(cache.tier(&number.to_string())?);
            }
            partition.spill()?;
        }
        Ok(())
    }

    /// Takes back the open transaction.
    pub fn rollback(&mut self) -> Result<()> {
        self.partitions.values_mut().try_for_each(Partition::rollback)
    }

    pub fn usage(&self) -> Usage {
        let disks = self.partitions.values().filter_map(Partition::disk);
        Usage {
            keys_in_memory: self.partitions.values().map(Partition::marks_in_memory).sum(),
            memory_bytes: self.memory_bytes(),
            disk_bytes: disks.map(|disk| disk.keyspace.disk_space()).sum(),
        }
    }

    fn memory_bytes(&self) -> usize {
        self.partitions.values().map(Partition::memory_bytes).sum()
    }
}
