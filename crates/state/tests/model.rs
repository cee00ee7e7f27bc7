//! Seeded runs of a store beside plain maps, wherever its entries happen to lie.

use std::collections::BTreeMap;
use std::path::Path;

use ferroflow_state::{Digest, Directory, Error, Identity, Store};

const RETENTION: i64 = 4000;

#[derive(Clone, Default)]
struct Model {
    time: i64,
    marks: BTreeMap<Digest, i64>,
    cells: BTreeMap<(Digest, i64), (Vec<u8>, Option<i64>)>,
}

/// Makes one random change to both, and compares what they answer.
fn step(random: &mut fastrand::Rng, store: &mut Store, model: &mut Model) {
    let partition = store.partition(0);
    model.time += random.i64(0..20);
    partition.clock().advance_to(model.time);
    let digest = Digest::of(&[random.u8(..)]);
    let slot = random.i64(-1..2);
    let mut key = partition.key(digest).unwrap();
    let mark = model.marks.get(&digest).copied();
    assert_eq!(key.mark(), mark.filter(|mark| mark + RETENTION >= model.time));
    let cell = model.cells.get(&(digest, slot)).map(|(value, _)| value.clone().into());
    assert_eq!(key.get(slot).unwrap(), cell);

    match random.u8(0..6) {
        0 | 1 => {
            key.set_mark(model.time).unwrap();
            model.marks.insert(digest, model.time);
        }
        2 => {
            let value = vec![random.u8(..); random.usize(0..40)];
            let due = random.bool().then(|| (model.time / 500 + random.i64(-2..8)) * 500);
            key.put(slot, &value, due).unwrap();
            model.cells.insert((digest, slot), (value, due));
        }
        3 => {
            assert_eq!(key.take(slot).unwrap(), cell);
            model.cells.remove(&(digest, slot));
        }
        4 => {
            let timers = model.cells.iter().filter_map(|(key, (_, due))| Some(((*due)?, *key)));
            let due = timers.min().filter(|(due, _)| *due < model.time);
            let expected = due.map(|(_, key)| (key.0, model.cells.remove(&key).unwrap().0));
            let fired = partition.fire(model.time).unwrap();
            assert_eq!(fired.map(|cell| (cell.digest, cell.value.to_vec())), expected);
        }
        _ => drop(partition.sweep().unwrap()),
    }
}

#[test]
fn commits_rollbacks_spills_and_restores_keep_the_state() {
    for (seed, max_memory) in [(1, usize::MAX), (2, 150_000), (3, 0)] {
        let random = &mut fastrand::Rng::with_seed(seed);
        let folder = tempfile::tempdir().unwrap();
        let open = || Store::new(Some(RETENTION), max_memory, folder.path().into());
        let (mut store, mut committed) = (open(), Model::default());
        let mut compacted_log = BTreeMap::new();
        for _ in 0..150 {
            let mut model = committed.clone();
            (0..random.usize(1..200)).for_each(|_| step(random, &mut store, &mut model));
            if random.u8(0..4) == 0 {
                store.rollback().unwrap();
                continue;
            }
            let log = |key: &[u8], value: Option<&[u8]>| {
                match value {
                    Some(value) => compacted_log.insert(key.to_vec(), value.to_vec()),
                    None => compacted_log.remove(key),
                };
                Ok::<_, ()>(())
            };
            store.partition(0).changes(log).unwrap();
            store.commit().unwrap();
            committed = model;
            assert!(store.usage().memory_bytes <= max_memory);
            if random.u8(0..30) == 0 {
                store.retain(|_| false).unwrap();
                for (key, value) in &compacted_log {
                    store.partition(0).apply(key, Some(value)).unwrap();
                }
            }
        }
        assert_eq!(
            std::fs::read_dir(&folder).unwrap().count(),
            usize::from(max_memory != usize::MAX)
        );

        store.partition(0).clock().advance_to(committed.time + 2 * RETENTION);
        for _ in 0..2 {
            while store.partition(0).sweep().unwrap() {}
        }
        let delete = |key: &[u8], value: Option<&[u8]>| {
            compacted_log.retain(|logged, _| value.is_some() || logged != key);
            Ok::<_, ()>(())
        };
        store.partition(0).changes(delete).unwrap();
        assert!(compacted_log.keys().all(|key| key[0] != b'm'), "expired marks get tombstones");
    }
}

fn open_durable(path: &Path, key_rule: &str) -> Result<(Store, Directory), Error> {
    let directory = Directory::open(path, 1 << 20)?;
    let mut store = Store::new(Some(RETENTION), usize::MAX, path.into());
    store.load(&directory, "stream.dedup", &Identity::new("in", key_rule, 1))?;
    Ok((store, directory))
}

#[test]
fn a_state_directory_holds_exactly_what_was_committed() {
    let random = &mut fastrand::Rng::with_seed(4);
    let folder = tempfile::tempdir().unwrap();
    let mut committed = Model::default();
    for _ in 0..8 {
        let (mut store, directory) = open_durable(folder.path(), "payload").unwrap();
        for _ in 0..15 {
            (0..100).for_each(|_| step(random, &mut store, &mut committed));
            directory.commit([&mut store], None).unwrap();
        }
        let mut lost = committed.clone();
        (0..100).for_each(|_| step(random, &mut store, &mut lost));
    }
}

#[test]
fn a_state_directory_refuses_a_second_process_and_another_key_rule() {
    let folder = tempfile::tempdir().unwrap();
    let first = open_durable(folder.path(), "payload").unwrap();
    assert!(matches!(open_durable(folder.path(), "payload"), Err(Error::Locked(_))));
    drop(first);
    let refusal = open_durable(folder.path(), "headers['id']").err().unwrap().to_string();
    assert_eq!(
        refusal,
        "the state was built with the key rule `payload`, but this run has `headers['id']`"
    );
}
