//! Finds partitions that were added to a topic of the group, and that no member has been given.
//!
//! The broker rebalances for them only if the group's leader asks. Java's leader watches the topics
//! of all members, but librdkafka's only its own, and the apps of a stream share one group.

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use bytes::Buf;
use rdkafka::consumer::Consumer as _;

use crate::Cluster;
use crate::cluster::REQUEST_TIMEOUT;

/// For each topic, how many of its partitions the group has given out.
type Assigned = BTreeMap<String, usize>;

pub struct Coverage {
    interval: Duration,
    began_at: Instant,
    /// Kept until the next rebalance, since asking for it makes each broker list its groups.
    assigned: Assigned,
    /// On a thread of its own, so that records do not wait for the answers.
    search: Option<JoinHandle<(Assigned, Option<String>)>>,
}

impl Coverage {
    pub fn new(cluster: &Cluster) -> Self {
        let interval = cluster.refresh_interval();
        Self { interval, began_at: Instant::now(), assigned: Assigned::new(), search: None }
    }

    pub fn note_rebalance(&mut self) {
        (self.assigned, self.search) = (Assigned::new(), None);
    }

    /// A topic with unassigned partitions, once for each search that finds one.
    pub fn poll(&mut self, cluster: &Cluster, group: &str) -> Option<String> {
        if self.search.is_none() && self.began_at.elapsed() >= self.interval {
            let (cluster, group) = (cluster.clone(), group.to_owned());
            let known = std::mem::take(&mut self.assigned);
            self.began_at = Instant::now();
            self.search = Some(std::thread::spawn(move || {
                let assigned = if known.is_empty() { describe(&cluster, &group) } else { known };
                let grown = find_grown(&cluster, &assigned);
                (assigned, grown)
            }));
        }
        let grown;
        (self.assigned, grown) = self.search.take_if(|search| search.is_finished())?.join().ok()?;
        grown
    }
}

fn find_grown(cluster: &Cluster, assigned: &Assigned) -> Option<String> {
    assigned.iter().find_map(|(topic, count)| {
        (cluster.partition_count(topic).ok()?? > *count).then(|| topic.clone())
    })
}

/// Empty during a rebalance, or if Kafka does not answer.
fn describe(cluster: &Cluster, group: &str) -> Assigned {
    let mut assigned = Assigned::new();
    // librdkafka's DescribeConsumerGroups is cheaper, but can abort the process in an outage.
    if let Ok(list) = cluster.probe().fetch_group_list(Some(group), REQUEST_TIMEOUT) {
        // Until a rebalance ends, the share of a member that has left is missing.
        let stable = list.groups().iter().filter(|group| group.state() == "Stable");
        let members = stable.flat_map(|group| group.members());
        for (topic, count) in members.filter_map(|it| read_share(it.assignment()?)).flatten() {
            *assigned.entry(topic).or_default() += count;
        }
    }
    assigned
}

/// Kafka's `ConsumerProtocolAssignment`: a version, then each topic with its partitions' numbers.
fn read_share(mut rest: &[u8]) -> Option<Vec<(String, usize)>> {
    rest.try_get_i16().ok()?;
    let topics = (0..rest.try_get_i32().ok()?).map(|_| {
        let length = rest.try_get_u16().ok()?.into();
        let name = str::from_utf8(rest.split_off(..length)?).ok()?;
        let count = rest.try_get_u32().ok()? as usize;
        rest.split_off(..count * size_of::<i32>())?;
        Some((name.into(), count))
    });
    topics.collect()
}
