//! When the producer must wait for acknowledgements.
//!
//! An idempotent librdkafka producer sends nothing more to a partition that has a batch under
//! way, and spins on a core for as long as newer records there are due. So records are queued for
//! less than one linger time and one batch a partition, and the next ones only once those are
//! acknowledged.

use std::time::{Duration, Instant};

use ferroflow_message::Message;

const LEAST_LINGER: Duration = Duration::from_millis(5);
/// librdkafka's default for `batch.num.messages`.
const BATCH_RECORDS: usize = 10_000;
/// With tiny batches, waiting for each would cost more than the spinning.
const LEAST_BYTES: usize = 256 << 10;
const RECORD_FRAMING: usize = 16;
/// For all partitions together.
const MOST: Load = Load { bytes: 6 << 20, records: 40_000 };
/// Partitions share these counts, which can only make a window close early.
const SLOTS: usize = 64;
/// Reading the clock for each record would show in a profile.
const RECORDS_PER_CLOCK_READING: usize = 16;

#[derive(Clone, Copy, Default)]
struct Load {
    bytes: usize,
    records: usize,
}

impl Load {
    fn plus(self, message: Message<'_>) -> Self {
        Self { bytes: self.bytes + message.size() + RECORD_FRAMING, records: self.records + 1 }
    }

    fn is_below(self, limit: Self) -> bool {
        self.bytes < limit.bytes && self.records < limit.records
    }
}

pub struct Window {
    length: Duration,
    batch: Load,
    opened_at: Instant,
    total: Load,
    by_partition: [Load; SLOTS],
}

impl Window {
    pub fn new(linger: Option<Duration>, batch_bytes: usize) -> Self {
        Self {
            length: linger.unwrap_or_default().max(LEAST_LINGER) * 4 / 5,
            batch: Load { bytes: batch_bytes.max(LEAST_BYTES) / 16 * 15, records: BATCH_RECORDS },
            opened_at: Instant::now(),
            total: Load::default(),
            by_partition: [Load::default(); SLOTS],
        }
    }

    /// Whether `message` may be queued before those in the window are acknowledged.
    pub fn has_room(&self, partition: usize, message: Message<'_>) -> bool {
        self.is_empty()
            || (self.total.plus(message).is_below(MOST)
                && self.by_partition[partition % SLOTS].plus(message).is_below(self.batch)
                && (!self.total.records.is_multiple_of(RECORDS_PER_CLOCK_READING)
                    || self.opened_at.elapsed() < self.length))
    }

    pub fn add(&mut self, partition: usize, message: Message<'_>) {
        if self.is_empty() {
            self.opened_at = Instant::now();
        }
        for load in [&mut self.total, &mut self.by_partition[partition % SLOTS]] {
            *load = load.plus(message);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.total.records == 0
    }

    pub fn clear(&mut self) {
        (self.total, self.by_partition) = (Load::default(), [Load::default(); SLOTS]);
    }
}
