//! When a segment that reads Kafka commits.
//!
//! Readers see a transaction's outputs only after its commit, and a commit costs a request for each
//! partition that it touches. So a trickle of records is committed soon, and a flood seldom.

use std::time::{Duration, Instant};

use super::TICK;

/// How long a transaction waits for more records after its first.
const GATHER: Duration = Duration::from_millis(15);
/// After a commit with no input.
const REST: Duration = Duration::from_millis(250);
/// This much input since the last look puts the commit off by a step.
const FLOOD_BYTES: usize = 512 << 10;
const FLOOD_STEP: Duration = Duration::from_millis(50);
const LONGEST: Duration = Duration::from_millis(400);

pub struct Cadence {
    /// Without transactions outputs show at once, and commits just keep to the tick.
    is_transactional: bool,
    committed_at: Instant,
    due: Instant,
    /// `None` until there is input to commit.
    recent_bytes: Option<usize>,
}

impl Cadence {
    pub fn new(is_transactional: bool, now: Instant) -> Self {
        Self { is_transactional, committed_at: now, due: now + TICK, recent_bytes: None }
    }

    pub fn note_commit(&mut self, now: Instant) {
        let pause = if self.recent_bytes.take().is_some() { TICK } else { REST };
        (self.committed_at, self.due) = (now, now + pause);
    }

    pub fn note_input(&mut self, bytes: usize, now: Instant) {
        if self.recent_bytes.is_none() {
            self.due = now + if self.is_transactional { GATHER } else { TICK };
        }
        *self.recent_bytes.get_or_insert(0) += bytes;
    }

    pub fn time_left(&self, now: Instant) -> Duration {
        self.due.saturating_duration_since(now)
    }

    pub fn is_due(&mut self, now: Instant) -> bool {
        let is_flooded = self.is_transactional && self.recent_bytes >= Some(FLOOD_BYTES);
        if now >= self.due && is_flooded && now < self.committed_at + LONGEST {
            (self.due, self.recent_bytes) = (now + FLOOD_STEP, Some(0));
        }
        now >= self.due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The millisecond of the first commit, when each brings so many bytes.
    fn first_commit(is_transactional: bool, bytes: impl Fn(u64) -> usize) -> Option<u64> {
        let start = Instant::now();
        let mut cadence = Cadence::new(is_transactional, start);
        (0..1000).find(|&millis| {
            let now = start + Duration::from_millis(millis);
            if bytes(millis) > 0 {
                cadence.note_input(bytes(millis), now);
            }
            cadence.is_due(now)
        })
    }

    #[test]
    fn a_trickle_is_committed_soon_and_a_flood_within_a_limit() {
        assert_eq!(first_commit(true, |_| 0), Some(100));
        assert_eq!(first_commit(true, |_| 500), Some(15));
        assert_eq!(first_commit(true, |millis| 500 * usize::from(millis == 40)), Some(55));
        assert_eq!(first_commit(true, |_| 100_000), Some(415));
        assert_eq!(first_commit(true, |millis| 100_000 * usize::from(millis < 60)), Some(115));
        assert_eq!(first_commit(false, |_| 100_000), Some(100));
    }
}
