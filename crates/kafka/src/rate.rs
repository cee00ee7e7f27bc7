//! A cap on the records that each lane gives in a second.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

pub(crate) struct Rate {
    per_second: usize,
    second_began: Instant,
    taken: BTreeMap<i64, usize>,
}

impl Rate {
    pub fn new(per_second: NonZeroUsize) -> Self {
        Self { per_second: per_second.get(), second_began: Instant::now(), taken: BTreeMap::new() }
    }

    pub fn allowance(&self, lane: i64) -> usize {
        self.per_second - self.taken.get(&lane).unwrap_or(&0)
    }

    /// Takes part of the lane's allowance, and tells whether that was the last of it.
    pub fn take(&mut self, lane: i64, count: usize) -> bool {
        *self.taken.entry(lane).or_default() += count;
        self.allowance(lane) == 0
    }

    /// Begins the next second if it is time, and tells whether a lane was waiting for that.
    pub fn renew(&mut self) -> bool {
        if self.second_began.elapsed() < Duration::from_secs(1) {
            return false;
        }
        self.second_began = Instant::now();
        std::mem::take(&mut self.taken).into_values().any(|taken| taken == self.per_second)
    }
}
