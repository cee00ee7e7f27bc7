//! Records per CPU-second. Each contender works off a backlog several times, after a warm-up.

use std::io::BufRead;
use std::ops::Range;
use std::time::{Duration, Instant};

use ferroflow_tests::{Kafka, PATIENCE, Record, Signal, http, now_millis};
use serde_json::Value;

use crate::contender::{Contender, Program, Started, Wiring};
use crate::jobs::{Input, Job, Output};
use crate::report::{Report, Sample, Target, megabytes};

const HOUR: i64 = 3_600_000;
const ROUNDS: usize = 3;
const HTTP_CLIENTS: usize = 64;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(40);
/// A contender that has neither worked nor emitted for this long is done.
const SETTLED: Duration = Duration::from_millis(700);
const HEADING: &str = "Job | Contender | Thousand records per CPU-second | Thousand per second | Peak MB | Healthy after, ms";

struct Measured {
    per_cpu_second: f64,
    peak_megabytes: f64,
}

pub fn compare(kafka: &Kafka, job: &Job, records: usize, report: &mut Report) {
    let records = if job.input == Input::Requests { records / 5 } else { records };
    let ours = measure(kafka, job, &job.ours, records, report);
    if let Some(limit) = job.max_megabytes {
        report.judge(
            &format!("{}: peak memory", job.name),
            ours.peak_megabytes,
            Target::AtMost(limit),
            " MB",
        );
    }
    for (rival, target) in &job.rivals {
        let ratio =
            ours.per_cpu_second / measure(kafka, job, rival, records, report).per_cpu_second;
        let what = format!("{}: records per CPU-second against {}", job.name, rival.name);
        match target {
            Some(target) => report.judge(&what, ratio, Target::AtLeast(*target), "×"),
            None => report.row("What | Measured", format!("{what} | {ratio:.2}×")),
        }
    }
}

fn measure(
    kafka: &Kafka,
    job: &Job,
    contender: &Contender,
    records: usize,
    report: &mut Report,
) -> Measured {
    let wiring = Wiring::new(kafka, job.workload.partitions);
    let trial = Trial {
        job,
        started: wiring.start(contender),
        wiring: &wiring,
        epoch: now_millis() - 30 * 86_400_000,
    };
    let rounds = Vec::from_iter(
        (0..=ROUNDS).map(|round| trial.round(round * records..(round + 1) * records)).skip(1),
    );
    let peak_megabytes = megabytes(trial.started.process.peak_memory());
    // The floor does not do the job, so it only has to move each record.
    trial.check(
        (ROUNDS + usize::from(job.input != Input::Sessions)) * records,
        !matches!(contender.program, Program::Floor),
    );

    let thousands_per = |time: fn(&(Duration, Duration)) -> Duration| -> Sample {
        rounds.iter().map(|round| records as f64 / time(round).as_secs_f64() / 1000.0).collect()
    };
    let (per_cpu, per_wall) = (thousands_per(|round| round.0), thousands_per(|round| round.1));
    let healthy = trial.started.time_to_health.as_millis();
    report.row(
        HEADING,
        format!(
            "{} | {} | {per_cpu} | {per_wall} | {peak_megabytes:.0} | {healthy}",
            job.name, contender.name
        ),
    );
    Measured { per_cpu_second: per_cpu.median(), peak_megabytes }
}

struct Trial<'a> {
    job: &'a Job,
    started: Started,
    wiring: &'a Wiring<'a>,
    /// The time of the first record.
    epoch: i64,
}

impl Trial<'_> {
    /// The CPU time and the wall time that the contender takes for these articles.
    fn round(&self, articles: Range<usize>) -> (Duration, Duration) {
        let (Wiring { kafka, group, input, output }, process) =
            (self.wiring, &self.started.process);
        let workload = self.job.workload;
        let committed = kafka.watch_group(group, input);
        let progress =
            || if self.job.output == Output::Logged { committed() } else { kafka.end(output) };
        let is_due =
            |n: &usize| self.job.output != Output::OnePerUrl || workload.original(*n) == *n;
        // Sessions close when the next round comes, so each round emits those of the one before.
        let is_silent = self.job.input == Input::Sessions && articles.start == 0;
        let due =
            progress() + if is_silent { 0 } else { articles.clone().filter(is_due).count() as i64 };

        if self.job.input != Input::Requests {
            process.signal(Signal::STOP);
            self.write_backlog(articles.clone());
        }
        let (cpu_before, began) = (process.cpu_time(), Instant::now());
        process.signal(Signal::CONT);
        if self.job.input == Input::Requests {
            self.post(articles);
        }
        let (mut reached, mut cpu, mut spent) =
            (-1, Duration::ZERO, (Duration::ZERO, Duration::ZERO));
        while reached < due || began.elapsed() < spent.1 + SETTLED {
            assert!(
                began.elapsed() < spent.1 + PATIENCE,
                "the output stopped at {reached} of {due}"
            );
            std::thread::sleep(SAMPLE_INTERVAL);
            let (now_reached, now_cpu) = (progress(), process.cpu_time() - cpu_before);
            if now_reached != reached || now_cpu - cpu >= SAMPLE_INTERVAL / 2 {
                spent = (now_cpu, began.elapsed());
            }
            (reached, cpu) = (now_reached, now_cpu);
        }
        spent
    }

    fn write_backlog(&self, articles: Range<usize>) {
        let (workload, round) = (self.job.workload, (articles.start / articles.len()) as i64);
        // A round spans less than a gap, or Kafka Streams would drop records of a slow partition.
        let time = |n: usize| self.epoch + round * 2 * HOUR + (n - articles.start) as i64 / 10;
        let record = |payload: String, time: i64, place: usize| {
            Record::new(payload)
                .at(time)
                .on(place as i32 % workload.partitions)
                .with("contentType", "\"application/json\"")
                .with("spring_json_header_types", r#"{"contentType":"java.lang.String"}"#)
        };
        let (kafka, input) = (self.wiring.kafka, &self.wiring.input);
        if self.job.input == Input::Arrays {
            let length = workload.array_length();
            let array = |n| {
                format!(
                    "[{}]",
                    Vec::from_iter((n..n + length).map(|n| workload.article(n))).join(",")
                )
            };
            return kafka.produce(
                input,
                articles.clone().step_by(length).map(|n| record(array(n), time(n), n / length)),
            );
        }
        kafka.produce(input, articles.clone().map(|n| record(workload.article(n), time(n), n)));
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

    /// Each article that is due came out once, and nothing else did.
    fn check(&self, count: usize, checks_content: bool) {
        let Job { workload, output, .. } = *self.job;
        let identity = |n| if output == Output::OnePerUrl { workload.original(n) } else { n };
        let mut sightings = vec![0; count];
        let mut see = |text: &str| {
            let article: Value = serde_json::from_str(text).unwrap();
            let n = article["n"].as_u64().unwrap() as usize;
            assert!(
                !checks_content || article == output.expected(workload, n),
                "wrong output: {text}"
            );
            sightings[identity(n)] += 1;
        };
        if output == Output::Logged {
            let log = std::io::BufReader::new(
                std::fs::File::open(self.started.process.path("stdout")).unwrap(),
            );
            log.lines().for_each(|line| {
                line.unwrap()
                    .split_once(" : ")
                    .map(|parts| parts.1)
                    .filter(|text| text.starts_with("{\""))
                    .into_iter()
                    .for_each(&mut see)
            });
        } else {
            self.wiring.kafka.scan(&self.wiring.output, |record| see(record.text()));
        }
        let wrong = (0..count).filter(|n| sightings[*n] != usize::from(identity(*n) == *n)).count();
        assert_eq!(wrong, 0, "articles were lost or repeated");
    }
}
