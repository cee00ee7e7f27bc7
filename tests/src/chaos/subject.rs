//! The apps that are put under faults, and what each must give.

use std::collections::HashMap;

use serde_json::Value;

use super::{OUTPUT, STREAM, time_of};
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

    pub(super) fn expected(self, records: usize, keys: usize) -> Results {
        if self != Self::WindowCount {
            return (0..keys).map(|key| ((key, 0), 1)).collect();
        }
        let mut counts = Results::new();
        for record in 0..records {
            let latest = time_of(record) / SLIDE * SLIDE;
            for start in [latest - SLIDE, latest] {
                *counts.entry((record % GROUPS, start)).or_default() += 1;
            }
        }
        counts
    }

    /// How many records the output lacks, and how many it has too many.
    pub(super) fn audit(self, kafka: &Kafka, expected: &Results) -> (usize, usize) {
        let (mut missing, mut short, mut surplus) = (expected.clone(), 0, 0);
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
            surplus += count.saturating_sub(due);
            short += due.saturating_sub(count);
        });
        (short + missing.values().sum::<usize>(), surplus)
    }
}
