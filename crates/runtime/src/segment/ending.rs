//! How the threads of a finite run agree that it is over.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use ferroflow_app::Millis;

use crate::wall_clock;

/// One thread's view of the end of the topics that it reads.
#[derive(Clone)]
pub struct Ending {
    /// The threads that write them, until each has committed the last of its input.
    writers: Arc<AtomicUsize>,
    /// The threads that read them, and have yet to commit the last of their present shares.
    readers: Arc<AtomicUsize>,
    has_read_share: bool,
    read_at: Arc<OnceLock<Millis>>,
    /// Whether the end sends what is held back.
    pub flushes: bool,
}

impl Ending {
    pub fn new(writers: usize, readers: usize, flushes: bool) -> Self {
        Self {
            writers: Arc::new(writers.into()),
            readers: Arc::new(readers.into()),
            has_read_share: false,
            read_at: Arc::default(),
            flushes,
        }
    }

    pub fn note_writer_done(&self) {
        self.writers.fetch_sub(1, Ordering::Release);
    }

    pub fn is_written(&self) -> bool {
        self.writers.load(Ordering::Acquire) == 0
    }

    pub fn has_read_share(&self) -> bool {
        self.has_read_share
    }

    /// A rebalance takes the note back, since it can bring what another thread has left unread.
    pub fn note_share(&mut self, is_read: bool) {
        if std::mem::replace(&mut self.has_read_share, is_read) == is_read {
            return;
        }
        if !is_read {
            self.readers.fetch_add(1, Ordering::AcqRel);
        } else if self.readers.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.read_at.get_or_init(wall_clock);
        }
    }

    /// The wall time at which all threads had read their shares, once this one has too.
    ///
    /// Until then its lanes must go on saying that they are idle, or the others' records would not
    /// move stream time. The last reports must agree on the time, since news from one lane counts
    /// only once the others are known to have been idle by then.
    pub fn read_at(&self) -> Option<Millis> {
        self.read_at.get().copied().filter(|_| self.has_read_share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_waits_for_a_thread_that_has_taken_over_unread_partitions() {
        let mut early = Ending::new(0, 2, false);
        let mut late = early.clone();
        early.note_share(true);
        early.note_share(false);
        late.note_share(false);
        late.note_share(true);
        assert_eq!((early.read_at(), late.read_at()), (None, None));

        early.note_share(true);
        let end = early.read_at();
        assert!(end.is_some() && late.read_at() == end);

        // One thread leaves, and the other takes over its partitions.
        late.note_share(false);
        assert_eq!(late.read_at(), None);
        late.note_share(true);
        assert_eq!(late.read_at(), end);
    }
}
