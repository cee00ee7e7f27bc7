//! State on disk, in fjall: a log-structured merge tree with Bloom filters.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::ops::Bound;
use std::path::Path;

use ferroflow_message::Millis;
use fjall::config::{
    BloomConstructionPolicy, FilterPolicy, FilterPolicyEntry, PartitioningPolicy, PinningPolicy,
};
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use tempfile::TempDir;

use crate::format::{self, Cell, CellKey, Key, Timer};
use crate::{Digest, Error, Result, Store};

const CACHE_PREFIX: &str = "ferroflow-cache-";
const TIMERS_READ_AHEAD: usize = 1024;

/// A state directory, locked by this process.
pub struct Directory {
    database: Database,
    /// For a cache: its folder, which goes with it, and the lock that shows it to be in use.
    _cache: Option<(TempDir, File)>,
}

/// A value that a step keeps besides any keys, such as a cursor.
pub struct Note<'a> {
    pub state: &'a str,
    pub name: &'a str,
    pub value: &'a [u8],
}

impl Directory {
    /// Opens or creates the durable copy of a run's state.
    pub fn open(path: &Path, cache_bytes: usize) -> Result<Self> {
        let builder = Database::builder(path).cache_size(cache_bytes as u64).worker_threads(1);
        match builder.max_journaling_size(64 << 20).open() {
            Ok(database) => Ok(Self { database, _cache: None }),
            Err(fjall::Error::Locked) => Err(Error::Locked(path.into())),
            Err(fjall::Error::Io(error)) => Err(Error::Directory(path.into(), error)),
            Err(other) => Err(other.into()),
        }
    }

    /// Creates a disposable directory under `parent`, and removes those that crashes left there.
    pub(crate) fn cache(parent: &Path, cache_bytes: usize) -> Result<Self> {
        let create = || {
            fs::create_dir_all(parent)?;
            // Without this lock, another process could take our new folder for an abandoned one.
            let parent_lock = File::open(parent)?;
            parent_lock.lock()?;
            for entry in fs::read_dir(parent)?.flatten() {
                if entry.file_name().to_string_lossy().starts_with(CACHE_PREFIX)
                    && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
                {
                    // Another user's folder may resist, and is no reason to stop.
                    fs::remove_dir_all(entry.path()).ok();
                }
            }
            let folder = tempfile::Builder::new().prefix(CACHE_PREFIX).tempdir_in(parent)?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            Ok((folder, lock))
        };
        let (folder, lock) = create().map_err(|error| Error::Directory(parent.into(), error))?;
        Ok(Self {
            database: Self::open(folder.path(), cache_bytes)?.database,
            _cache: Some((folder, lock)),
        })
    }

    /// The names of the states that the directory holds.
    pub fn names(&self) -> Vec<String> {
        self.database.list_keyspace_names().iter().map(|name| name.to_string()).collect()
    }

    pub fn note(&self, state: &str, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.tier(state)?.keyspace.get(format::note_key(name))?.map(|value| value.to_vec()))
    }

    /// Writes `note` and the changes of all `stores` at once, and syncs them.
    pub fn commit<'a>(
        &self,
        stores: impl IntoIterator<Item = &'a mut Store>,
        note: Option<Note<'_>>,
    ) -> Result<()> {
        let mut batch = self.database.batch().durability(Some(PersistMode::SyncData));
        for partition in stores.into_iter().flat_map(Store::partitions) {
            partition.1.write_through(&mut batch)?;
        }
        if let Some(Note { state, name, value }) = note {
            batch.insert(&self.tier(state)?.keyspace, format::note_key(name), value);
        }
        Ok(batch.commit()?)
    }

    pub(crate) fn tier(&self, name: &str) -> Result<DiskTier> {
        // Filters and indexes are paged through the block cache, which thus bounds their memory.
        let bloom = FilterPolicyEntry::Bloom(BloomConstructionPolicy::BitsPerKey(10.0));
        let options = || {
            KeyspaceCreateOptions::default()
                .max_memtable_size(16 << 20)
                .filter_policy(FilterPolicy::all(bloom))
                .filter_block_pinning_policy(PinningPolicy::all(false))
                .index_block_pinning_policy(PinningPolicy::all(false))
                .filter_block_partitioning_policy(PartitioningPolicy::all(true))
                .index_block_partitioning_policy(PartitioningPolicy::all(true))
        };
        let keyspace = self.database.keyspace(name, options)?;
        Ok(DiskTier {
            keyspace,
            timers: VecDeque::new(),
            unread: Some(first_timer()),
            spent: Vec::new(),
        })
    }

    pub fn remove(&self, state: &str) -> Result<()> {
        self.delete(self.tier(state)?)?;
        Ok(self.database.persist(PersistMode::SyncAll)?)
    }

    pub(crate) fn delete(&self, tier: DiskTier) -> Result<()> {
        Ok(self.database.delete_keyspace(tier.keyspace)?)
    }
}

type KeyBound = Bound<Vec<u8>>;

fn first_timer() -> KeyBound {
    Bound::Included(vec![format::TIMER])
}

/// One partition's records on disk.
///
/// A timer record is not removed when its cell changes. Whoever reads one checks it against the
/// cell, and spends it if it is stale.
pub struct DiskTier {
    pub keyspace: Keyspace,
    /// The earliest timers, read ahead.
    timers: VecDeque<Timer>,
    /// Where the timers not yet read begin, if there may be any.
    unread: Option<KeyBound>,
    /// Timers to remove once the transaction that passed them has committed.
    spent: Vec<Timer>,
}

impl DiskTier {
    pub fn mark(&self, digest: Digest) -> Result<Option<Millis>> {
        let stored = self.keyspace.get(format::mark_key(digest))?;
        stored.map(|value| format::decode_mark(&value)).transpose()
    }

    pub fn cell(&self, key: CellKey) -> Result<Option<Cell>> {
        self.keyspace.get(format::cell_key(key))?.map(|value| Cell::decode(&value)).transpose()
    }

    /// Up to `count` marks in key order, from the first or from the one after `after`.
    pub fn marks(&self, after: Option<Digest>, count: usize) -> Result<Vec<(Digest, Millis)>> {
        let start = after.map_or(vec![format::MARK], |digest| format::mark_key(digest).to_vec());
        let range = (Bound::Excluded(start), Bound::Excluded(vec![format::MARK + 1]));
        let decode = |record: fjall::Guard| {
            let (key, value) = record.into_inner()?;
            let Key::Mark(digest) = Key::decode(&key)? else { return Err(Error::Format) };
            Ok((digest, format::decode_mark(&value)?))
        };
        self.keyspace.range(range).take(count).map(decode).collect()
    }

    pub fn first_timer(&mut self) -> Result<Option<Timer>> {
        if self.timers.is_empty()
            && let Some(start) = self.unread.take()
        {
            for record in self.keyspace.range((start, Bound::Unbounded)).take(TIMERS_READ_AHEAD) {
                let key = record.key()?;
                let Key::Timer(timer) = Key::decode(&key)? else { return Err(Error::Format) };
                self.timers.push_back(timer);
                self.unread = Some(Bound::Excluded(key.to_vec()));
            }
        }
        Ok(self.timers.front().copied())
    }

    pub fn spend_first_timer(&mut self) {
        self.spent.extend(self.timers.pop_front());
    }

    pub fn take_spent(&mut self) -> Vec<Timer> {
        std::mem::take(&mut self.spent)
    }

    /// Makes sure that `timer`, and those after it, are read again.
    pub fn reread_from(&mut self, timer: Timer) {
        let from = self.timers.front().map_or(timer, |first| timer.min(*first));
        let from = format::timer_key(from).to_vec();
        self.timers.clear();
        self.unread = match self.unread.take() {
            Some(Bound::Included(start) | Bound::Excluded(start)) => {
                Some(Bound::Included(start.min(from)))
            }
            _ => Some(Bound::Included(from)),
        };
    }

    /// Takes back the spending of timers since the last commit.
    pub fn rollback(&mut self) {
        if let Some(&first) = self.take_spent().first() {
            self.reread_from(first);
        }
    }
}
