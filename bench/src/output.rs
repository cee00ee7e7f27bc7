//! What each job must produce.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Value, json};

use crate::workload::Workload;

pub const WINDOW_MILLIS: i64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Every,
    /// Every article, on standard output.
    Logged,
    /// Every article, with `invalid` and any `violations`.
    Judged,
    /// Every article, with its language in capitals.
    Shouted,
    OnePerUrl,
    /// A count for each value and window.
    Counted,
}

/// The results that are still due, each with its count.
pub struct Due {
    output: Output,
    workload: Workload,
    results: HashMap<(u64, i64), u64>,
}

impl Due {
    pub fn new(
        output: Output,
        workload: Workload,
        articles: Range<usize>,
        time: impl Fn(usize) -> i64,
    ) -> Self {
        let mut results = HashMap::new();
        for n in articles {
            match output {
                Output::Counted => {
                    let start = time(n) / WINDOW_MILLIS * WINDOW_MILLIS;
                    *results.entry((Workload::value(n).to_bits(), start)).or_default() += 1;
                }
                Output::OnePerUrl => drop(results.insert((workload.original(n) as u64, 0), 1)),
                _ => drop(results.insert((n as u64, 0), 1)),
            }
        }
        Self { output, workload, results }
    }

    pub fn len(&self) -> usize {
        self.results.len()
    }

    /// Fails on a result that is not due or, if `is_exact`, whose content is wrong.
    /// Returns the number of its article.
    pub fn strike(&mut self, text: &str, is_exact: bool) -> usize {
        let result: Value = serde_json::from_str(text).unwrap();
        let row = if self.output == Output::Counted {
            let start: jiff::Timestamp = result["start"].as_str().unwrap().parse().unwrap();
            (
                result["key"].as_str().unwrap().parse::<f64>().unwrap().to_bits(),
                start.as_millisecond(),
            )
        } else {
            let n = result["n"].as_u64().unwrap() as usize;
            assert!(!is_exact || result == self.article(n), "wrong output: {text}");
            (if self.output == Output::OnePerUrl { self.workload.original(n) } else { n } as u64, 0)
        };
        let count = result["count"].as_u64().unwrap_or(1);
        assert_eq!(self.results.remove(&row), Some(count), "repeated or miscounted: {text}");
        result["n"].as_u64().unwrap_or_default() as usize
    }

    /// What must come of article `n`.
    fn article(&self, n: usize) -> Value {
        let mut article: Value = serde_json::from_str(&self.workload.article(n)).unwrap();
        match self.output {
            Output::Judged if Workload::value(n) < 12.0 => article["invalid"] = false.into(),
            Output::Judged => {
                article["invalid"] = true.into();
                article["violations"] = json!([{"rule": "value-threshold", "path": "/value", "message": "is not below 12"}]);
            }
            Output::Shouted => article["language"] = "ENGLISH".into(),
            _ => {}
        }
        article
    }
}
