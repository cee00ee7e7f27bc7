//! Whether a process's memory is flat.

/// What an allocator's own ups and downs are allowed: a tenth, and this many bytes.
const SLACK: u64 = 1 << 20;

/// In bytes. The first two are medians, so that a backlog after a fault does not count.
pub struct Memory {
    /// Of the second fifth of the run. In the first, buffers and dedup's keys fill up.
    pub early: u64,
    /// Of the last fifth.
    pub late: u64,
    pub peak: u64,
}

impl Memory {
    pub fn of(samples: &[u64]) -> Self {
        let median_of_fifth = |index: usize| {
            let mut part =
                samples[samples.len() * index / 5..samples.len() * (index + 1) / 5].to_vec();
            part.sort();
            part.get(part.len() / 2).copied().unwrap_or(0)
        };
        let peak = samples.iter().max().copied().unwrap_or(0);
        Self { early: median_of_fifth(1), late: median_of_fifth(4), peak }
    }

    pub fn is_flat(&self) -> bool {
        self.late <= self.early + self.early / 10 + SLACK
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_flat(kilobytes_at: impl Fn(u64) -> u64) -> bool {
        Memory::of(&Vec::from_iter((0..1800).map(|second| kilobytes_at(second) << 10))).is_flat()
    }

    #[test]
    fn a_leak_counts_and_warming_up_or_a_spike_does_not() {
        assert!(!is_flat(|second| 8000 + 2 * second));
        assert!(is_flat(|second| 8000 + 20 * second.min(300)));
        assert!(is_flat(|second| if second > 1700 { 80_000 } else { 8000 }));
    }
}
