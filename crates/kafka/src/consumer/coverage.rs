//! Finds partitions that were added to a topic of the group, and that no member has been given.
//!
//! The broker rebalances for them only if the group's leader asks. Java's leader watches the topics
//! of all members, but librdkafka's only its own, and the apps of a stream share one group.

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer as _;

use crate::Cluster;
use crate::cluster::CALL_LIMIT;
use crate::native::assigned_partitions;

pub struct Coverage {
    interval: Duration,
    began_at: Instant,
    /// On a thread of its own, so that records do not wait for the answers.
    search: Option<JoinHandle<Option<String>>>,
}

impl Coverage {
    pub fn new(cluster: &Cluster) -> Self {
        Self { interval: cluster.refresh_interval(), began_at: Instant::now(), search: None }
    }

    /// A topic with unassigned partitions, once for each search that finds one.
    pub fn poll(&mut self, cluster: &Cluster, group: &str) -> Option<String> {
        if self.search.is_none() && self.began_at.elapsed() >= self.interval {
            let (cluster, group) = (cluster.clone(), group.to_owned());
            self.began_at = Instant::now();
            self.search = Some(std::thread::spawn(move || find_grown_topic(&cluster, &group)));
        }
        self.search.take_if(|search| search.is_finished())?.join().ok()?
    }
}

fn find_grown_topic(cluster: &Cluster, group: &str) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for (topic, _) in assigned_partitions(cluster.probe().client(), group, CALL_LIMIT) {
        *counts.entry(topic).or_default() += 1;
    }
    counts.into_iter().find_map(|(topic, assigned)| {
        (cluster.partition_count(&topic).ok()?? > assigned).then_some(topic)
    })
}
