//! How far, and how fast, a consumer may read each lane.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use ferroflow_message::Batch;

pub(crate) struct Limits {
    /// The offsets that lanes are not read beyond.
    pub ends: BTreeMap<i64, i64>,
    per_second: Option<NonZeroUsize>,
    second_began: Instant,
    taken: BTreeMap<i64, usize>,
}

impl Limits {
    pub fn new(per_second: Option<NonZeroUsize>) -> Self {
        Self {
            ends: BTreeMap::new(),
            per_second,
            second_began: Instant::now(),
            taken: BTreeMap::new(),
        }
    }

    pub fn has_rate(&self) -> bool {
        self.per_second.is_some()
    }

    /// How many more records the lane may give in this second.
    pub fn allowance(&self, lane: i64) -> usize {
        self.per_second.map_or(usize::MAX, |rate| rate.get() - self.taken.get(&lane).unwrap_or(&0))
    }

    /// Cuts `batch`, which reaches up to `next`, to what the lane may give, and tells how far it
    /// then reaches.
    pub fn cut(&mut self, lane: i64, batch: &mut Batch, mut next: i64) -> i64 {
        let allowance = self.allowance(lane);
        if let Some(first_over) = batch.iter_from(allowance).next() {
            next = first_over.origin.offset;
        }
        batch.truncate(allowance);
        if let Some(&end) = self.ends.get(&lane).filter(|end| next > **end) {
            batch.truncate(batch.iter().take_while(|message| message.origin.offset < end).count());
            next = end;
        }
        if self.has_rate() {
            *self.taken.entry(lane).or_default() += batch.len();
        }
        next
    }

    /// Begins the next second if it is time, and tells whether a lane was waiting for that.
    pub fn renew(&mut self) -> bool {
        let Some(rate) = self.per_second else { return false };
        let seconds = self.second_began.elapsed().as_secs();
        if seconds == 0 {
            return false;
        }
        self.second_began += Duration::from_secs(seconds);
        std::mem::take(&mut self.taken).into_values().any(|taken| taken == rate.get())
    }
}
