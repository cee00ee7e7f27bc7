//! When the producer must wait for acknowledgements.
//!
//! An idempotent librdkafka producer sends nothing more to a partition that has a batch under
//! way, and spins on a core for as long as newer records there are due. So records are queued for
//! less than one linger time and one batch, and the next ones only once those are acknowledged.

use std::time::{Duration, Instant};

use ferroflow_message::Message;

const LEAST_LINGER: Duration = Duration::from_millis(5);
/// librdkafka's default for `batch.num.messages`.
const BATCH_RECORDS: usize = 10_000;
/// With tiny batches, waiting for each would cost more than the spinning.
const LEAST_BYTES: usize = 256 << 10;
const RECORD_FRAMING: usize = 16;

pub struct Window {
    length: Duration,
    max_bytes: usize,
    opened_at: Instant,
    bytes: usize,
    records: usize,
}

impl Window {
    pub fn new(linger: Option<Duration>, batch_bytes: usize) -> Self {
        Self {
            length: linger.unwrap_or_default().max(LEAST_LINGER) * 4 / 5,
            max_bytes: batch_bytes.max(LEAST_BYTES) / 16 * 15,
            opened_at: Instant::now(),
            bytes: 0,
            records: 0,
        }
    }

    /// Whether `message` may be queued before those in the window are acknowledged.
    pub fn has_room(&self, message: Message<'_>) -> bool {
        self.records == 0
            || (self.records + 1 < BATCH_RECORDS
                && self.bytes + message.size() < self.max_bytes
                && self.opened_at.elapsed() < self.length)
    }

    pub fn add(&mut self, message: Message<'_>) {
        if self.records == 0 {
            self.opened_at = Instant::now();
        }
        self.records += 1;
        self.bytes += message.size() + RECORD_FRAMING;
    }

    pub fn is_empty(&self) -> bool {
        self.records == 0
    }

    pub fn clear(&mut self) {
        (self.records, self.bytes) = (0, 0);
    }
}
