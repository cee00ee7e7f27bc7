use std::sync::Weak;
use std::time::Duration;

use rdkafka::consumer::BaseConsumer;

use crate::cluster::PROBE_TOPIC;
use crate::complaints::Complaints;

/// Keeps a consumer in its group while its owner is too busy to take records.
pub struct Presence(pub(crate) Weak<BaseConsumer<Complaints>>);

impl Presence {
    /// Starts `max.poll.interval.ms` anew. librdkafka counts a poll of any partition's queue, and
    /// this one never holds a record.
    pub fn show(&self) {
        let Some(client) = self.0.upgrade() else { return };
        if let Some(queue) = client.split_partition_queue(PROBE_TOPIC, 0) {
            queue.poll(Duration::ZERO);
        }
    }
}
