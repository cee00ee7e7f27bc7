//! The news stream's input, and what its output must be.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;

use super::ledger::{Audit, Sighting};
use super::traffic::Traffic;
use crate::gdelt::{BATCH, DAY, Gdelt, Newsroom, format_time};
use crate::{Kafka, Record, now_millis};

pub const STREAM: &str = "news";
pub const OUTPUT: &str = "filtered-gdelt-articles";
/// A batch comes each second, from this far back. A cursor any older would not follow live.
const REACH: i64 = 79 * DAY;
/// By then the batches are near the present.
pub const MOST_MINUTES: u64 = 120;
const FRESH: usize = 50;
/// Each batch also has so many URLs of an earlier one, which the source has forgotten by then.
/// Without them, dedup would have next to nothing to drop.
const RERUNS: usize = 10;
const RERUN_DISTANCE: usize = 20;

pub struct Feed {
    gdelt: Gdelt,
    first_batch: i64,
}

impl Feed {
    pub fn serve() -> Self {
        let first_batch = (now_millis() - REACH) / BATCH * BATCH;
        Self { gdelt: Gdelt::serve(Vec::new()), first_batch }
    }

    /// The options that point the source at this feed.
    pub fn options(&self) -> [String; 2] {
        let start = format_time(self.first_batch, "%FT%TZ");
        [format!("url={}", self.gdelt.url), format!("start={start}")]
    }

    pub fn start(self, kafka: &Kafka, seed: u64) -> Traffic {
        let follow = kafka.follow(OUTPUT);
        let mut traffic = Traffic::new(STREAM, move || follow().iter().map(sighting).collect());
        let (mut newsroom, mut batch) = (Newsroom::new(seed), self.first_batch);
        let mut earlier = VecDeque::new();
        traffic.feed(Duration::from_secs(1), move || {
            let mut articles = newsroom.batch(batch, FRESH);
            let urls = articles.iter().map(|article| article.url.clone()).collect();
            earlier.push_back(articles[..RERUNS].to_vec());
            if earlier.len() > RERUN_DISTANCE {
                let reruns = earlier.pop_front().unwrap();
                articles.extend(reruns.iter().map(|article| article.seen_again(batch)));
            }
            self.gdelt.index().publish(articles);
            batch += BATCH;
            urls
        });
        traffic
    }
}

/// Reads the topic afresh, since a record that was once seen could have gone with a broker.
pub fn audit(traffic: &mut Traffic, kafka: &Kafka) -> Audit {
    let mut ledger = traffic.ledger();
    ledger.forget_sightings();
    kafka.scan(OUTPUT, |record| ledger.see(sighting(&record)));
    ledger.audit()
}

fn sighting(record: &Record) -> Sighting {
    let article: Value = serde_json::from_str(record.text()).unwrap_or_default();
    let url = article["url"].as_str().unwrap_or_default();
    Sighting { id: url.into(), is_right: record.key.as_deref() == Some(url.as_bytes()) }
}
