//! The input is read as each of the formats in `docs/formats.md`.
#![no_main]
#![allow(dead_code, reason = "the files that are taken in hold more than their formats")]

#[path = "../../../apps/gdelt-source/src/article.rs"]
mod article;
#[path = "../../../crates/runtime/src/bundle.rs"]
mod bundle;
#[path = "../../../apps/gdelt-source/src/cursor.rs"]
mod cursor;
#[path = "../../../apps/dedup-processor/src/session.rs"]
mod session;
#[path = "../../../apps/window-count-processor/src/tally.rs"]
mod tally;

use bundle::Content;
use cursor::Cursor;
use ferroflow_app::{Batch, Digest, Millis, Output};
use ferroflow_fuzz::{MIB, within_memory};
use ferroflow_state::{Error, Identity, Partition, Store};
use tally::Tally;

const HOUR: Millis = 3_600_000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for check in [changelog_record, identity, shuffle_bundle, session, window_count, cursor] {
        within_memory(MIB, input, check);
    }
});

/// With no limit on memory it never touches the disk.
fn store() -> Store {
    Store::new(Some(HOUR), usize::MAX, Default::default())
}

/// What is restored and then written through the key's state must be the same record.
fn changelog_record(input: &[u8]) {
    let key_length = match input.first() {
        Some(b'm') => 17,
        Some(b'c') => 25,
        Some(b't') => 33,
        _ => 1,
    };
    let (key, value) = input.split_at(key_length.min(input.len()));
    let mut store = store();
    let state = store.partition(0);
    if let Err(error) = state.apply(key, Some(value)) {
        return assert!(matches!(error, Error::Format));
    }
    let digest = || Digest(key[1..17].try_into().unwrap());
    match key[0] {
        b'm' => {
            // The two least times stand for no mark.
            let mark = Millis::from_be_bytes(value.try_into().unwrap()).max(Millis::MIN + 2);
            assert_eq!(state.key(digest()).unwrap().mark(), Some(mark));
            state.apply(key, None).unwrap();
            assert_eq!(state.key(digest()).unwrap().mark(), None);
        }
        b'c' => {
            let slot = i64::from_be_bytes(key[17..].try_into().unwrap()) ^ i64::MIN;
            let cell = state.key(digest()).unwrap().get(slot).unwrap().unwrap();
            let due = state.fire(Millis::MAX).unwrap().map(|fired| fired.due);
            let copy = store.partition(1);
            copy.key(digest()).unwrap().put(slot, &cell, due).unwrap();
            assert_eq!(changes(copy)[0], input);
        }
        b'k' => {
            let summary = changes(state).remove(0);
            state.apply(key, Some(&summary[1..])).unwrap();
            assert_eq!(changes(state)[0], summary);
            assert!(input.starts_with(&summary[..41]));
            let before = state.stream_time();
            state.clock().settle();
            assert!(before <= state.stream_time());
            assert!(state.stream_time() <= state.clock().timer_time());
            while state.sweep().unwrap() {}
        }
        _ => {}
    }
}

/// Each record as its key and then its value. The summary is the last.
fn changes(state: &Partition) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let written = state.changes(|key, value| {
        records.push([key, value.unwrap_or_default()].concat());
        Ok::<_, ()>(())
    });
    written.map(|()| records).unwrap()
}

fn identity(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let identity = Identity::new(&text, &text, 1);
    assert!(identity.check(&identity.encode()).is_ok());
    assert!(identity.check(input).is_err());
}

fn shuffle_bundle(input: &[u8]) {
    let Some(bundle::Bundle { lane_count, content }) = bundle::decode(input) else { return };
    let mut out = Vec::new();
    match content {
        Content::Progress(lanes) => bundle::put_progress(&mut out, lane_count, &lanes),
        Content::Messages { lane, at, topic, partition, entries } => {
            let mut origin = Batch::default();
            (origin.topic, origin.partition) = (topic.map(Into::into), partition);
            bundle::begin_messages(&mut out, lane_count, lane, at, &origin);
            entries.iter().for_each(|entry| bundle::put_entry(&mut out, entry));
        }
    }
    assert_eq!(out, input);
}

/// The input is the cell of repeats and then the session's. Its record is sent once at most.
fn session(input: &[u8]) {
    let Some((repeats, session)) = input.split_at_checked(32) else { return };
    let (mut store, mut sent) = (store(), Batch::default());
    let state = store.partition(0);
    let mut sessions = session::Sessions::new();
    let key = &mut state.key(Digest::default()).unwrap();
    key.put(0, session, Some(0)).unwrap();
    key.put(1, repeats, None).unwrap();
    _ = sessions.extend(1, 2, key);
    while let Some(fired) = state.fire(Millis::MAX).unwrap() {
        let key = &mut state.key(fired.digest).unwrap();
        _ = sessions.on_timer(&fired.value, key, &mut Output::new(&mut sent));
    }
    assert!(sent.len() <= 1);
    for message in sent.iter() {
        assert!(message.headers.text("dedup_count").unwrap().parse::<i64>().is_ok());
    }
}

fn window_count(input: &[u8]) {
    let Ok(tally) = Tally::decode(input) else { return };
    let mut out = Vec::new();
    tally.encode(&mut out);
    assert_eq!(out, input);
    let (twice, mut sent) = (Tally { key: b"1", ..tally.merged(tally) }, Batch::default());
    tally::Results::new().send(twice, &mut Output::new(&mut sent));
    assert!(ferroflow_fuzz::is_json(sent.iter().next().unwrap().payload.unwrap()));
}

fn cursor(input: &[u8]) {
    let Some(cursor) = Cursor::decode(input) else { return };
    // Articles are sorted and their repeats dropped, so only the second writing must be the same.
    let stored = cursor.encode();
    assert!(stored.len() <= input.len());
    assert_eq!(Cursor::decode(&stored).unwrap().encode(), stored);
}
