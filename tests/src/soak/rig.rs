//! The running streams: putting a fault to them, and watching them get over it.

use std::time::{Duration, Instant};

use super::apps::{App, ROLES};
use super::cluster::{BROKERS, Cluster, id};
use super::faults::Fault;
use super::traffic::Traffic;

const CATCH_UP_LIMIT: Duration = Duration::from_secs(120);
const TICK: Duration = Duration::from_millis(250);
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// More records than can be on their way in, so the last of them is newer than any given moment.
const FRESH: usize = 100;

/// The error is why the run fails.
pub type Outcome<T = ()> = Result<T, String>;

/// For each stream, a number of records from its start.
type Marks = [usize; 2];

pub struct Rig {
    pub traffic: [Traffic; 2],
    pub apps: Vec<App>,
    pub cluster: Cluster,
    checked_at: Instant,
}

impl Rig {
    pub fn new(cluster: Cluster, apps: Vec<App>, traffic: [Traffic; 2]) -> Self {
        Self { traffic, apps, cluster, checked_at: Instant::now() }
    }

    /// Returns once the cause is gone. A fault that did not bite would prove nothing, and fails.
    pub fn suffer(&mut self, fault: &Fault) -> Outcome {
        match *fault {
            Fault::LeaderChange { broker } => self.take_away(broker, &["halt"], Duration::ZERO),
            Fault::LostBroker { broker, length } => {
                self.take_away(broker, &["halt", "--kill"], length)
            }
            Fault::Partition { app, ref brokers, length } => {
                self.cluster.set_cut(app, brokers, true);
                let marks = self.marks(FRESH);
                self.pass(length)?;
                let has_stalled = self.behind(marks).contains(&ROLES[app].stream);
                self.cluster.set_cut(app, brokers, false);
                if brokers.len() == BROKERS && !has_stalled {
                    return Err(format!("{} has got round the partition", ROLES[app].name()));
                }
                Ok(())
            }
        }
    }

    fn take_away(&mut self, broker: usize, halt: &[&str], length: Duration) -> Outcome {
        if self.cluster.partitions_led_by(broker) == 0 {
            return Err(format!("broker {} leads nothing", id(broker)));
        }
        self.cluster.control(broker, halt);
        let gone_at = Instant::now();
        self.wait(|rig| {
            let count = rig.cluster.partitions_led_by(broker);
            (count > 0).then(|| format!("{count} partitions have no new leader"))
        })?;
        if !length.is_zero() {
            // The streams must not need the broker back.
            self.catch_up()?;
            let took = gone_at.elapsed();
            super::note(format_args!("  caught up on two brokers in {took:.1?}"));
            self.pass(length.saturating_sub(took))?;
        }
        self.cluster.control(broker, &["start"]);
        self.wait(|rig| (!rig.cluster.is_whole()).then(|| "the cluster is not whole".into()))
    }

    /// Waits until all input up to now has come out, and some that is newer. Tells how long it took.
    pub fn catch_up(&mut self) -> Outcome<Duration> {
        let (began, marks) = (Instant::now(), self.marks(FRESH));
        self.wait_for(marks).map(|()| began.elapsed())
    }

    /// Once nothing is fed, waits until all has come out, and dedup has no repeat left to read.
    pub fn drain(&mut self) -> Outcome {
        let marks = self.marks(0);
        self.wait_for(marks)?;
        for topic in ["news.gdelt", "news.splitter", "news.dedup-shuffle"] {
            self.cluster.kafka.wait_for_group(super::news::STREAM, topic);
        }
        self.apps.iter_mut().try_for_each(App::check)
    }

    pub fn pass(&mut self, length: Duration) -> Outcome {
        let began = Instant::now();
        while began.elapsed() < length {
            self.tick()?;
        }
        Ok(())
    }

    fn marks(&mut self, ahead: usize) -> Marks {
        self.traffic.each_mut().map(|traffic| traffic.ledger().due() + ahead)
    }

    fn behind(&mut self, marks: Marks) -> Vec<&'static str> {
        let streams = self.traffic.iter_mut().zip(marks);
        let behind = streams.filter_map(|(traffic, mark)| {
            let stream = traffic.stream;
            (!traffic.ledger().has_delivered(mark)).then_some(stream)
        });
        behind.collect()
    }

    fn wait_for(&mut self, marks: Marks) -> Outcome {
        self.wait(|rig| {
            let behind = rig.behind(marks);
            (!behind.is_empty()).then(|| format!("{} did not catch up", behind.join(" and ")))
        })
    }

    /// Waits until there is nothing to complain of.
    fn wait(&mut self, mut complaint: impl FnMut(&mut Self) -> Option<String>) -> Outcome {
        let began = Instant::now();
        while let Some(complaint) = complaint(self) {
            if began.elapsed() > CATCH_UP_LIMIT {
                return Err(format!("after {CATCH_UP_LIMIT:?}, {complaint}"));
            }
            self.tick()?;
        }
        Ok(())
    }

    fn tick(&mut self) -> Outcome {
        std::thread::sleep(TICK);
        if self.checked_at.elapsed() < CHECK_INTERVAL {
            return Ok(());
        }
        self.checked_at = Instant::now();
        self.apps.iter_mut().try_for_each(App::check)
    }
}
