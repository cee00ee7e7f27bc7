//! What the tests, the chaos and soak commands and the benchmark share: real brokers and processes,
//! and a Kafka client that has no code in common with the product. Any failure is a panic.

mod broker;
pub mod chaos;
pub mod gdelt;
pub mod helm;
mod kafka;
mod process;
pub mod soak;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

pub use kafka::{Kafka, Record, Writer};
pub use process::{Finished, Process, binary, ferroflow, http, python};
pub use rustix::process::Signal;

/// Long enough for a group to get over a dead member on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A name that no other test or run has.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{:08x}", fastrand::u32(..))
}

pub fn now_millis() -> i64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

pub fn texts(records: &[Record]) -> Vec<&str> {
    records.iter().map(Record::text).collect()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// Asks until there is an answer, for at most `limit`.
pub fn poll_for<T>(limit: Duration, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        let answer = ask();
        if answer.is_some() || began.elapsed() > limit {
            return answer;
        }
        std::thread::sleep(
            (began.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(100)),
        );
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(poll_for(PATIENCE, || holds().then_some(())).is_some(), "gave up waiting until {what}");
}
