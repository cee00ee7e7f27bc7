//! Records per CPU-second. Each contender works off a backlog several times, after a warm-up.

use std::io::BufRead;
use std::ops::Range;
use std::time::{Duration, Instant};

use ferroflow_tests::{Kafka, PATIENCE, Process, Record, Signal, http, now_millis};

use crate::contender::{Contender, Program, Started, Wiring};
use crate::jobs::{Input, Job};
use crate::output::{Due, Output};
use crate::report::{Report, Sample, Target, megabytes};
use crate::warm_up::{Scale, warm_up};

const HOUR: i64 = 3_600_000;
const TIMED_ROUNDS: usize = 3;
const HTTP_CLIENTS: usize = 64;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(40);
/// A contender that has neither worked nor emitted for this long is done.
const SETTLED: Duration = Duration::from_millis(500);
const HEADING: &str =
    "Job | Contender | Thousand records per CPU-second | Thousand per second | Peak MB";

pub fn compare(kafka: &Kafka, job: &Job, scale: Scale, report: &mut Report) {
    let contenders = job.ours.iter().chain(job.rivals.iter().map(|(rival, _)| rival));
    let mut trials = Vec::from_iter(contenders.map(|it| Trial::start(kafka, job, it, scale)));
    // In turns, so that a machine whose speed drifts slows all of them alike.
    for _ in 0..TIMED_ROUNDS {
        for trial in &mut trials {
            trial.spent.push(trial.round(trial.rounds()));
        }
    }
    let scores = Vec::from_iter(trials.into_iter().map(|trial| trial.finish(report)));
    let (ours, rivals) = scores.split_at(job.ours.len());

    if let Some(limit) = job.max_megabytes {
        let what = format!("{}: peak memory", job.name);
        report.judge(&what, ours[0].peak_megabytes, Target::AtMost(limit), " MB");
    }
    for ((rival, target), theirs) in job.rivals.iter().zip(rivals) {
        // One that holds records back does more than a rival that does not.
        let pairs =
            job.ours.iter().zip(ours).filter(|(own, _)| rival.holds_back || !own.holds_back);
        for (own, score) in pairs {
            let mode = if job.ours.len() > 1 { format!(", {}", own.name) } else { String::new() };
            let what = format!("{}{mode} against {}", job.name, rival.name);
            let ratio = score.per_cpu_second / theirs.per_cpu_second;
            match target {
                Some(target) => report.judge(&what, ratio, Target::AtLeast(*target), "×"),
                None => {
                    report.row("Records per CPU-second | Measured", format!("{what} | {ratio:.1}×"))
                }
            }
        }
    }
}

/// A record as a Spring app would have written it.
pub fn json_record(payload: String) -> Record {
    Record::new(payload)
        .with("contentType", "\"application/json\"")
        .with("spring_json_header_types", r#"{"contentType":"java.lang.String"}"#)
}

struct Score {
    per_cpu_second: f64,
    peak_megabytes: f64,
}

struct Trial<'a> {
    job: &'a Job,
    contender: &'a Contender,
    /// Before the wiring, so that it ends before its topics are deleted.
    started: Started,
    wiring: Wiring<'a>,
    /// The time of the first record.
    epoch: i64,
    /// In each round.
    records: usize,
    warm_ups: usize,
    /// The CPU time and the wall time of each round since the warm-up.
    spent: Vec<(Duration, Duration)>,
}

impl<'a> Trial<'a> {
    fn start(kafka: &'a Kafka, job: &'a Job, contender: &'a Contender, scale: Scale) -> Self {
        let wiring = Wiring::new(kafka, job.workload.partitions);
        let (started, epoch) = (wiring.start(contender), (now_millis() / HOUR - 30 * 24) * HOUR);
        let records = scale.records / job.divisor;
        let cold = Self {
            job,
            contender,
            started,
            wiring,
            epoch,
            records,
            warm_ups: 0,
            spent: Vec::new(),
        };
        let warm_ups = warm_up(&cold.started, scale, |round| _ = cold.round(round));
        Self { warm_ups, ..cold }
    }

    fn rounds(&self) -> usize {
        self.warm_ups + self.spent.len()
    }

    fn finish(self, report: &mut Report) -> Score {
        let peak = megabytes(self.started.processes().map(Process::peak_memory).sum());
        self.check();

        let thousands_per = |time: fn(&(Duration, Duration)) -> Duration| -> Sample {
            let speed = |round| self.records as f64 / time(round).as_secs_f64() / 1000.0;
            self.spent.iter().map(speed).collect()
        };
        let (per_cpu, per_wall) = (thousands_per(|round| round.0), thousands_per(|round| round.1));
        let (job, contender) = (&self.job.name, self.contender.name);
        report.row(HEADING, format!("{job} | {contender} | {per_cpu} | {per_wall} | {peak:.0}"));
        Score { per_cpu_second: per_cpu.median(), peak_megabytes: peak }
    }

    /// A round spans less than a gap, or Kafka Streams would drop records of a slow partition.
    fn time(&self, n: usize) -> i64 {
        self.epoch + (n / self.records) as i64 * 2 * HOUR + (n % self.records) as i64 / 10
    }

    /// What must have come out by the end of these rounds, and not before them.
    fn due(&self, rounds: Range<usize>) -> Due {
        let first =
            |round: usize| round.saturating_sub(self.contender.holds_back.into()) * self.records;
        let articles = first(rounds.start)..first(rounds.end);
        Due::new(self.job.output, self.job.workload, articles, |n| self.time(n))
    }

    /// The CPU time and the wall time that the contender takes for a round.
    fn round(&self, round: usize) -> (Duration, Duration) {
        let (Wiring { kafka, group, input, output }, started) = (&self.wiring, &self.started);
        let articles = round * self.records..(round + 1) * self.records;
        let committed = kafka.watch_group(group, input);
        let progress =
            || if self.job.output == Output::Logged { committed() } else { kafka.end(output) };
        let due = progress() + self.due(round..round + 1).len() as i64;

        if self.job.input != Input::Requests {
            started.process.signal(Signal::STOP);
            self.write_backlog(articles.clone());
        }
        let (cpu_before, began) = (started.cpu_time(), Instant::now());
        started.process.signal(Signal::CONT);
        if self.job.input == Input::Requests {
            self.post(articles);
        }
        let (mut reached, mut cpu, mut spent) =
            (-1, Duration::ZERO, (Duration::ZERO, Duration::ZERO));
        let input_end = if self.contender.holds_back { kafka.end(input) } else { 0 };
        while reached < due || began.elapsed() < spent.1 + SETTLED || committed() < input_end {
            assert!(
                began.elapsed() < spent.1 + PATIENCE,
                "the output stopped at {reached} of {due}"
            );
            std::thread::sleep(SAMPLE_INTERVAL);
            let (now_reached, now_cpu) = (progress(), started.cpu_time() - cpu_before);
            if now_reached != reached || now_cpu - cpu >= SAMPLE_INTERVAL / 2 {
                spent = (now_cpu, began.elapsed());
            }
            (reached, cpu) = (now_reached, now_cpu);
        }
        spent
    }

    fn write_backlog(&self, articles: Range<usize>) {
        let (workload, has_arrays) = (self.job.workload, self.job.input == Input::Arrays);
        let step = if has_arrays { workload.array_length() } else { 1 };
        let record = |n| {
            json_record(if has_arrays { workload.array(n) } else { workload.article(n) })
                .at(self.time(n))
                .on((n / step) as i32 % workload.partitions)
        };
        self.wiring.kafka.produce(&self.wiring.input, articles.step_by(step).map(record));
    }

    fn post(&self, articles: Range<usize>) {
        std::thread::scope(|scope| {
            for client in 0..HTTP_CLIENTS {
                let (agent, own) = (http(), articles.clone().skip(client).step_by(HTTP_CLIENTS));
                scope.spawn(move || {
                    for article in own.map(|n| self.job.workload.article(n)) {
                        let answer = agent
                            .post(&self.started.url)
                            .content_type("application/json")
                            .send(article);
                        assert_eq!(answer.unwrap().status(), 202);
                    }
                });
            }
        });
    }

    /// Each result that is due came out once, and nothing else did.
    fn check(&self) {
        // The floor does not do the job, so it only has to move each record.
        let (mut due, is_exact) =
            (self.due(0..self.rounds()), !matches!(self.contender.program, Program::Floor));
        if self.job.output == Output::Logged {
            let log = std::fs::File::open(self.started.process.path("stdout")).unwrap();
            for line in std::io::BufReader::new(log).lines().map(Result::unwrap) {
                if let Some((_, text)) =
                    line.split_once(" : ").filter(|(_, text)| text.starts_with("{\""))
                {
                    due.strike(text, is_exact);
                }
            }
        } else {
            self.wiring
                .kafka
                .scan(&self.wiring.output, |record| _ = due.strike(record.text(), is_exact));
        }
        assert_eq!(due.len(), 0, "results were lost");
    }
}
