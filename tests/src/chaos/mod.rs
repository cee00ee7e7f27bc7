//! Keyed apps under seeded faults, checked by a reader of its own.

mod subject;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use subject::Audit;
pub use subject::Subject;

use crate::{Kafka, PATIENCE, Process, Record, Signal, poll_for};

const INPUT: &str = "articles";
const OUTPUT: &str = "unique";
const STREAM: &str = "chaos";
const PARTITIONS: i32 = 6;
const MOST_INSTANCES: usize = 3;
/// Record time runs far faster than the clock, so that keys expire and sessions close throughout.
const MILLIS_PER_RECORD: i64 = 100;
/// A key's copies lie within this many records, which is less than the gap.
const REPEAT_REACH: usize = 90;

#[derive(Clone, Debug, clap::Args)]
pub struct Scenario {
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// The fewest records. More are sent if the faults outlast them.
    #[arg(long, default_value_t = 1_000_000)]
    pub records: usize,
    #[arg(long, default_value_t = 60)]
    pub faults: usize,
    /// `at-least-once` takes the transactions out, so that the check should fail.
    #[arg(long, default_value = "exactly-once")]
    pub delivery: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Freeze,
    Scale,
    RestartBroker,
}

/// Dealt in a new order each time round, so that even a short run has every kind.
const DECK: [Fault; 6] =
    [Fault::Kill, Fault::Kill, Fault::Freeze, Fault::Freeze, Fault::Scale, Fault::RestartBroker];

pub struct Verdict {
    pub records: usize,
    pub results: usize,
    pub lost: usize,
    pub duplicated: usize,
    resent: usize,
    faults: BTreeMap<Fault, usize>,
    took: Duration,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records, results, lost, duplicated, resent, faults, took } = self;
        write!(
            f,
            "{lost} lost, {duplicated} duplicated ({resent} in results sent again) in {results} results of {records} records; {faults:?}; {} s",
            took.as_secs()
        )
    }
}

impl Scenario {
    /// Runs on a broker of its own.
    pub fn run(&self, subject: Subject) -> Verdict {
        let name = format!("chaos-{subject:?}-{}-{}", self.delivery, self.faults);
        let (began, mut kafka) = (Instant::now(), Kafka::private(&name, &[]));
        kafka.create(INPUT, PARTITIONS, &[]);
        kafka.create(OUTPUT, PARTITIONS, &[]);
        let mut fleet = Fleet {
            kafka: &kafka,
            subject,
            arguments: self.arguments(&kafka, subject),
            instances: Vec::new(),
            history: String::new(),
        };
        fleet.scale_to(MOST_INSTANCES);

        let is_calm = AtomicBool::new(false);
        let (faults, sent) = std::thread::scope(|scope| {
            let feeder = scope.spawn(|| self.feed(&kafka, &is_calm));
            let faults = scope.spawn(|| self.disturb(&mut fleet)).join();
            is_calm.store(true, Ordering::Relaxed);
            (faults.unwrap(), feeder.join().unwrap())
        });

        kafka.wait_for_group(STREAM, INPUT);
        kafka.wait_for_group(STREAM, &subject.shuffle());
        let (expected, records) = subject.expected(&kafka);
        assert!(records >= sent, "the broker has lost input");
        poll_for(PATIENCE, || (subject.audit(&kafka, &expected).lost == 0).then_some(()));
        fleet.scale_to(0);
        let Audit { lost, duplicated, resent } = subject.audit(&kafka, &expected);
        if lost + duplicated > 0 && self.delivery == "exactly-once" {
            let (history, folder) = (fleet.history, kafka.keep_as_evidence());
            std::fs::write(folder.join("instances.log"), history).unwrap();
            eprintln!("the broker's data and all logs are kept in {}", folder.display());
        }
        Verdict {
            records,
            results: expected.len(),
            lost,
            duplicated,
            resent,
            faults,
            took: began.elapsed(),
        }
    }

    fn arguments(&self, kafka: &Kafka, subject: Subject) -> Vec<String> {
        let arguments = format!(
            "{} --server.port=0 --spring.cloud.dataflow.stream.name={STREAM} \
             --spring.cloud.stream.bindings.input.group={STREAM} \
             --spring.cloud.stream.bindings.input.destination={INPUT} \
             --spring.cloud.stream.bindings.output.destination={OUTPUT} \
             --spring.cloud.stream.kafka.binder.consumer-properties.session.timeout.ms=6000 \
             --spring.cloud.stream.kafka.binder.consumer-properties.max.poll.interval.ms=20000 \
             --max-memory=1MB --delivery={} {}",
            kafka.argument(),
            self.delivery,
            subject.options()
        );
        arguments.split(' ').map(String::from).collect()
    }

    /// Sends records at a steady rate until the faults are over, and returns how many that made.
    /// A key's copies go to any partition, under any record key.
    fn feed(&self, kafka: &Kafka, is_calm: &AtomicBool) -> usize {
        let (mut random, writer) = (fastrand::Rng::with_seed(self.seed), kafka.writer(&[]));

        let (mut first_seen, mut sent) = (Vec::<usize>::new(), 0);
        while sent < self.records || !is_calm.load(Ordering::Relaxed) {
            for _ in 0..40 {
                let earlier = first_seen.len().checked_sub(random.usize(1..60));
                let repeat = earlier
                    .filter(|key| sent - first_seen[*key] < REPEAT_REACH && random.u8(0..10) < 3);
                let key = repeat.unwrap_or_else(|| {
                    first_seen.push(sent);
                    first_seen.len() - 1
                });
                let record = Record::new(format!(
                    r#"{{"url":"https://news.example/{key}","key":{key},"copy":{sent}}}"#
                ));

                writer.send(
                    INPUT,
                    &record.at(time_of(sent)).on(random.i32(0..PARTITIONS)).keyed([random.u8(..)]),
                );
                sent += 1;
            }
            writer.flush();
            if !is_calm.load(Ordering::Relaxed) {
                sleep(Duration::from_millis(10));
            }
        }
        // A null value counts nowhere, and its time closes the last windows.
        writer.send(INPUT, &Record::default().at(time_of(sent) + 3_600_000));
        writer.flush();
        sent
    }

    fn disturb(&self, fleet: &mut Fleet<'_>) -> BTreeMap<Fault, usize> {
        let (mut random, mut deck, mut dealt) =
            (fastrand::Rng::with_seed(self.seed), DECK, BTreeMap::new());
        for index in 0..self.faults {
            if index % DECK.len() == 0 {
                random.shuffle(&mut deck);
            }
            // Most faults hit instances that are at work. The rest hit them while they recover.
            if index < DECK.len() || random.u8(0..4) > 0 {
                fleet.wait_for_work();
            }
            sleep(Duration::from_millis(random.u64(200..1500)));
            let fault = deck[index % DECK.len()];
            fleet.suffer(fault, &mut random);
            *dealt.entry(fault).or_default() += 1;
        }
        dealt
    }
}

struct Fleet<'a> {
    kafka: &'a Kafka,
    subject: Subject,
    arguments: Vec<String>,
    instances: Vec<Process>,
    /// The faults, and the log of each instance that has ended.
    history: String,
}

impl Fleet<'_> {
    fn suffer(&mut self, fault: Fault, random: &mut fastrand::Rng) {
        self.instances.iter_mut().for_each(Process::assert_running);
        let (count, victim) = (self.instances.len(), random.usize(..self.instances.len()));
        self.history += &format!("{:.6} fault: {fault:?}\n", jiff::Timestamp::now());
        match fault {
            Fault::Kill => {
                let killed = self.instances.swap_remove(victim);
                killed.signal(Signal::KILL);
                self.history += &killed.wait().stderr;
                self.scale_to(count);
            }
            // Past the session timeout; now and then past the transaction timeout too.
            Fault::Freeze => {
                self.instances[victim].signal(Signal::STOP);
                sleep(Duration::from_millis(if random.u8(0..4) == 0 {
                    12_500
                } else {
                    random.u64(7500..9000)
                }));
                self.instances[victim].signal(Signal::CONT);
            }
            Fault::Scale => self.scale_to(if count == MOST_INSTANCES {
                random.usize(1..count)
            } else {
                MOST_INSTANCES
            }),
            Fault::RestartBroker if random.bool() => self.kafka.control(&["restart", "--kill"]),
            Fault::RestartBroker => self.kafka.control(&["restart"]),
        }
    }

    fn scale_to(&mut self, count: usize) {
        while self.instances.len() > count {
            self.history += &self.instances.remove(0).stop().stderr;
        }
        while self.instances.len() < count {
            let instance = Process::start(self.subject.binary(), &self.arguments);
            instance.wait_for_log("listening on");
            self.instances.push(instance);
        }
    }

    fn wait_for_work(&self) {
        let committed = self.kafka.watch_group(STREAM, &self.subject.shuffle());
        let before = committed();
        crate::eventually("the instances are at work again", || committed() > before + 60);
    }
}

/// From 2026-01-21 on.
fn time_of(record: usize) -> i64 {
    1_768_953_600_000 + record as i64 * MILLIS_PER_RECORD
}
