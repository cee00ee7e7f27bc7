//! Rescues clients that have forgotten all brokers.
//!
//! The last broker of a cluster that is shutting down lists no brokers in its metadata. librdkafka
//! then drops all that it knows, the bootstrap ones included, and never connects again. One client
//! can be told this while the others notice nothing, and its owner may be blocked in a call. So one
//! thread visits them all.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::client::Client;

use crate::native;

const ROUND: Duration = Duration::from_secs(1);
/// librdkafka keeps a copy of each list that it is given, so a long outage gets few.
const MOST_ROUNDS_APART: u64 = 32;

type Visits = BTreeMap<u64, Box<dyn FnMut() + Send>>;

/// The clients of one cluster.
#[derive(Clone)]
pub(crate) struct Roster {
    brokers: Arc<str>,
    visits: Arc<Mutex<Visits>>,
}

/// Keeps a client on the roster, and so alive.
pub(crate) struct Enrolment {
    roster: Roster,
    number: u64,
}

impl Roster {
    pub fn start(brokers: &str) -> Self {
        let visits = Arc::<Mutex<Visits>>::default();
        let watched = Arc::downgrade(&visits);
        std::thread::spawn(move || {
            while let Some(visits) = watched.upgrade() {
                lock(&visits).values_mut().for_each(|visit| visit());
                std::thread::sleep(ROUND);
            }
        });
        Self { brokers: brokers.into(), visits }
    }

    pub fn enrol<T: Send + 'static, C: ClientContext + 'static>(
        &self,
        owner: T,
        client: fn(&T) -> &Client<C>,
    ) -> Enrolment {
        let (brokers, mut rounds_without) = (self.brokers.clone(), 0);
        let visit = move || {
            let client = client(&owner);
            rounds_without = if native::knows_brokers(client) { 0 } else { rounds_without + 1 };
            if is_due(rounds_without) {
                native::add_brokers(client, &brokers);
            }
        };
        let mut visits = lock(&self.visits);
        let number = visits.last_key_value().map_or(0, |(last, _)| last + 1);
        visits.insert(number, Box::new(visit));
        Enrolment { roster: self.clone(), number }
    }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        // Closing a client can block, so the lock is given back first.
        let visit = lock(&self.roster.visits).remove(&self.number);
        drop(visit);
    }
}

fn is_due(rounds_without: u64) -> bool {
    rounds_without.is_power_of_two()
        || rounds_without > 0 && rounds_without.is_multiple_of(MOST_ROUNDS_APART)
}

fn lock(visits: &Mutex<Visits>) -> MutexGuard<'_, Visits> {
    visits.lock().unwrap_or_else(PoisonError::into_inner)
}
