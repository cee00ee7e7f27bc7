//! A script's troubles in the log, at a rate that no script can raise.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ferroflow_app::excerpt;

const PERIOD: Duration = Duration::from_secs(10);
const LINES_PER_PERIOD: usize = 50;

/// When the period began, and its lines so far.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Option<(Instant, usize)>>>);

impl Log {
    pub fn write(&self, line: &[u8]) {
        let mut period = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        period.take_if(|(began, _)| began.elapsed() >= PERIOD);
        let (_, lines) = period.get_or_insert_with(|| (Instant::now(), 0));
        *lines += 1;
        if *lines <= LINES_PER_PERIOD {
            tracing::warn!("script: {}", excerpt(line, usize::MAX));
        } else if *lines == LINES_PER_PERIOD + 1 {
            tracing::warn!("further lines of the script are left out for up to {PERIOD:?}");
        }
    }
}
