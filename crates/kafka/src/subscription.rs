//! The topics that a consumer reads.
//!
//! A pattern is matched here and not by librdkafka, whose regular expressions differ from
//! Java's, and which would also match what the app itself writes.

use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::cluster::REQUEST_TIMEOUT;
use crate::complaints::Complaints;
use crate::{Cluster, Error, Result, Subscription};

pub struct Subscribed {
    wanted: Subscription,
    own_topics: Vec<String>,
    pub topics: Vec<String>,
    interval: Duration,
    matched_at: Option<Instant>,
}

impl Subscribed {
    pub fn new(cluster: &Cluster, wanted: Subscription, own_topics: Vec<String>) -> Self {
        let interval = cluster.refresh_interval();
        Self { wanted, own_topics, topics: Vec::new(), interval, matched_at: None }
    }

    /// Subscribes `client`, and does so anew when other topics match.
    pub fn refresh(&mut self, cluster: &Cluster, client: &BaseConsumer<Complaints>) -> Result<()> {
        if self.matched_at.is_some_and(|at| at.elapsed() < self.interval) {
            return Ok(());
        }
        let mut topics = match &self.wanted {
            Subscription::Topics(topics) => topics.clone(),
            Subscription::Pattern { whole_name, .. } => {
                let Ok(metadata) = cluster.probe().fetch_metadata(None, REQUEST_TIMEOUT) else {
                    return Ok(());
                };
                let names = metadata.topics().iter().map(|topic| topic.name().to_owned());
                let is_foreign =
                    |name: &String| !name.starts_with("__") && !self.own_topics.contains(name);
                names.filter(|name| whole_name.is_match(name) && is_foreign(name)).collect()
            }
        };
        topics.sort();
        self.matched_at = Some(Instant::now());
        if topics == self.topics {
            return Ok(());
        }
        self.topics = topics;
        self.subscribe(client)
    }

    /// A member joins its group again, and keeps its id.
    pub fn subscribe(&self, client: &BaseConsumer<Complaints>) -> Result<()> {
        if self.topics.is_empty() {
            client.unsubscribe();
            return Ok(());
        }
        let topics = Vec::from_iter(self.topics.iter().map(String::as_str));
        client
            .subscribe(&topics)
            .map_err(|error| Error::Fatal(format!("cannot join the group: {error}")))
    }

    pub fn matches_nothing(&self) -> bool {
        self.matched_at.is_some() && self.topics.is_empty()
    }

    /// For a new client, which has no subscription yet.
    pub fn forget(&mut self) {
        (self.topics, self.matched_at) = (Vec::new(), None);
    }

    /// A number for a partition that all members agree on. With one topic it is the partition's.
    pub fn lane(&self, topic: &str, partition: i32) -> i64 {
        let is_only_topic =
            matches!(&self.wanted, Subscription::Topics(topics) if topics.len() == 1);
        let topic = if is_only_topic { 0 } else { crc32fast::hash(topic.as_bytes()) };
        i64::from(topic) << 32 | i64::from(partition)
    }
}
