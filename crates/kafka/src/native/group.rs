//! Describes one group. The safe API would list every group of every broker to do so.

use std::ffi::CString;
use std::ptr;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::{millis, read_partitions};

/// The partitions of all members. There are none during a rebalance, or if Kafka does not answer.
pub fn assigned_partitions<C: ClientContext>(
    client: &Client<C>,
    group: &str,
    timeout: Duration,
) -> Vec<(String, i32)> {
    let Ok(group) = CString::new(group) else { return Vec::new() };
    // SAFETY: the client is alive, and copies the name. The queue and its event are ours to
    // destroy, and librdkafka drops an answer that comes after that.
    unsafe {
        let (client, mut names) = (client.native_ptr(), [group.as_ptr()]);
        let queue = sys::rd_kafka_queue_new(client);
        sys::rd_kafka_DescribeConsumerGroups(client, names.as_mut_ptr(), 1, ptr::null(), queue);
        let event = sys::rd_kafka_queue_poll(queue, millis(timeout));
        let mut assigned = Vec::new();
        if !event.is_null() {
            assigned = read_description(event);
            sys::rd_kafka_event_destroy(event);
        }
        sys::rd_kafka_queue_destroy(queue);
        assigned
    }
}

/// # Safety
/// `event` is the live answer to a request to describe groups.
unsafe fn read_description(event: *mut sys::rd_kafka_event_t) -> Vec<(String, i32)> {
    // SAFETY: the event owns all that is read, and each index is below its count.
    unsafe {
        let (result, mut count) = (sys::rd_kafka_event_DescribeConsumerGroups_result(event), 0);
        let groups = sys::rd_kafka_DescribeConsumerGroups_result_groups(result, &mut count);
        if count == 0 {
            return Vec::new();
        }
        (0..sys::rd_kafka_ConsumerGroupDescription_member_count(*groups))
            .map(|index| sys::rd_kafka_ConsumerGroupDescription_member(*groups, index))
            .map(|member| sys::rd_kafka_MemberDescription_assignment(member))
            .filter_map(|share| sys::rd_kafka_MemberAssignment_partitions(share).as_ref())
            .flat_map(|list| read_partitions(list))
            .collect()
    }
}
