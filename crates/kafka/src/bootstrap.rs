//! Rescues a client that has forgotten all brokers.
//!
//! The last broker of a cluster that is shutting down lists no brokers in its metadata. librdkafka
//! then drops all that it knows, the bootstrap ones included, and never connects again.

use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::Client;

use crate::{Cluster, native};

const FIRST_PAUSE: Duration = Duration::from_secs(3);
/// librdkafka keeps a copy of each list that it is given.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// For one wait for the brokers, gives the client their addresses now and then.
pub(crate) struct Reminder {
    last: Instant,
    pause: Duration,
}

impl Reminder {
    pub fn new() -> Self {
        Self { last: Instant::now(), pause: FIRST_PAUSE }
    }

    pub fn tick<C: ClientContext>(&mut self, cluster: &Cluster, client: &Client<C>) {
        if self.last.elapsed() >= self.pause {
            *self = Self { last: Instant::now(), pause: LONGEST_PAUSE.min(2 * self.pause) };
            remind(cluster, client);
        }
    }
}

pub(crate) fn remind<C: ClientContext>(cluster: &Cluster, client: &Client<C>) {
    native::add_brokers(client, &cluster.binder().brokers);
}
