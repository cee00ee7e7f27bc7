//! The apps that are put under faults, and what each must give.

use std::collections::HashMap;

use serde_json::Value;

use super::{INPUT, OUTPUT, STREAM};
use crate::Kafka;

const GROUPS: usize = 37;
const SLIDE: i64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Subject {
    DedupFirst,
    DedupClose,
    WindowCount,
}

/// For each key and window start, the count. Dedup must give each key once, in no window.
pub type Results = HashMap<(usize, i64), usize>;

/// How the output differs from what the input calls for.
#[derive(Default)]
pub struct Audit {
    pub lost: usize,
    pub duplicated: usize,
    /// The part of `duplicated` that is in results sent again, and not in counts that are too high.
    pub resent: usize,
}

impl Subject {
    pub(super) fn binary(self) -> &'static str {
        if self == Self::WindowCount { "window-count-processor" } else { "dedup-processor" }
    }

    pub(super) fn shuffle(self) -> String {
        format!("{STREAM}.{}", self.binary().replace("-processor", "-shuffle"))
    }

    pub(super) fn options(self) -> String {
        match self {
            Self::DedupFirst => "--inactivity-gap=10s --grace=10m".into(),
            Self::DedupClose => "--inactivity-gap=10s --grace=10m --emit=close".into(),
            Self::WindowCount => format!(
                "--key-expression=payload.copy%{GROUPS} --window={}ms --slide={SLIDE}ms --watermark=30m",
                2 * SLIDE
            ),
        }
    }

    /// What the input topic calls for, and how many records it has. The feeder's own retries can
    /// repeat a record: a broker that restarts forgets a producer whose timestamps are old.
    pub(super) fn expected(self, kafka: &Kafka) -> (Results, usize) {
        let (mut results, mut records) = (Results::new(), 0);
        kafka.scan(INPUT, |record| {
            let Some(payload) = &record.value else { return };
            let article: Value = serde_json::from_slice(payload).unwrap();
            let number = |name: &str| article[name].as_u64().unwrap() as usize;
            records += 1;
            if self != Self::WindowCount {
                results.insert((number("key"), 0), 1);
                return;
            }
            let latest = record.timestamp.unwrap() / SLIDE * SLIDE;
            for start in [latest - SLIDE, latest] {
                *results.entry((number("copy") % GROUPS, start)).or_default() += 1;
            }
        });
        (results, records)
    }

    pub(super) fn audit(self, kafka: &Kafka, expected: &Results) -> Audit {
        let (mut missing, mut audit) = (expected.clone(), Audit::default());
        kafka.scan(OUTPUT, |record| {
            let result: Value = serde_json::from_str(record.text()).unwrap();
            let start =
                result["start"].as_str().map(|time| time.parse::<jiff::Timestamp>().unwrap());
            let row = (
                result["key"].as_u64().unwrap() as usize,
                start.map_or(0, |it| it.as_millisecond()),
            );
            let (count, due) =
                (result["count"].as_u64().unwrap_or(1) as usize, missing.remove(&row).unwrap_or(0));
            audit.duplicated += count.saturating_sub(due);
            audit.resent += if due == 0 { count } else { 0 };
            audit.lost += due.saturating_sub(count);
        });
        audit.lost += missing.values().sum::<usize>();
        audit
    }
}
