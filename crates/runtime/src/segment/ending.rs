//! How the threads of a finite run agree that it is over.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use ferroflow_app::Millis;

use crate::wall_clock;

/// How many threads have yet to reach some point.
#[derive(Clone)]
pub struct Countdown(Arc<AtomicUsize>);

impl Countdown {
    pub fn new(count: usize) -> Self {
        Self(Arc::new(count.into()))
    }

    pub fn count(&self) {
        self.0.fetch_sub(1, Ordering::Release);
    }

    fn is_over(&self) -> bool {
        self.0.load(Ordering::Acquire) == 0
    }
}

/// One thread's view of the end of the topics that it reads.
#[derive(Clone)]
pub struct Ending {
    /// The threads that write them, until each has committed the last of its input.
    pub writers: Countdown,
    /// The threads that read them, until each has read its share.
    readers: Countdown,
    has_read_all: bool,
    read_at: Arc<OnceLock<Millis>>,
    /// Whether the end sends what is held back.
    pub flushes: bool,
}

impl Ending {
    pub fn new(writers: usize, readers: usize, flushes: bool) -> Self {
        Self {
            writers: Countdown::new(writers),
            readers: Countdown::new(readers),
            has_read_all: false,
            read_at: Arc::default(),
            flushes,
        }
    }

    pub fn is_written(&self) -> bool {
        self.writers.is_over()
    }

    /// Notes that this thread has read its share, and tells whether all have. Until then its lanes
    /// must go on saying that they are idle, or the others' records would not move stream time.
    pub fn is_read(&mut self) -> bool {
        if !std::mem::replace(&mut self.has_read_all, true) {
            self.readers.count();
        }
        self.readers.is_over()
    }

    /// The wall time by which all had read their shares. Their last reports must agree on it, since
    /// news from one lane counts only once the others are known to have been idle by then.
    pub fn read_at(&self) -> Millis {
        *self.read_at.get_or_init(wall_clock)
    }
}
