//! At 1,000 records a second: latency and memory. Also start-up time, and CPU when idle.

use std::ops::Range;
use std::time::{Duration, Instant};

use ferroflow_tests::{Kafka, PATIENCE, Record, Writer, poll_for};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::contender::{Contender, Started, Wiring};
use crate::jobs::{THRESHOLD, ours, spring, streams_dedup};
use crate::output::{Due, Output};
use crate::report::{Report, Sample, Target, megabytes};
use crate::throughput::json_record;
use crate::warm_up::{Scale, warm_up};
use crate::workload::Workload;

const WORKLOAD: Workload = Workload::USUAL;
const TIMED_PERIODS: usize = 3;

struct Measured {
    latency: f64,
    megabytes: f64,
    start_up: f64,
    idle_percent: f64,
}

pub fn compare(kafka: &Kafka, scale: Scale, is_alone: bool, report: &mut Report) {
    let stateless =
        [ours("data-quality-processor", &[THRESHOLD]), spring("data-quality", &[THRESHOLD])];
    let exactly_once = [ours("dedup-processor", &[]), streams_dedup(&[])];
    for (job, output, contenders) in
        [("data-quality", Output::Judged, stateless), ("dedup", Output::OnePerUrl, exactly_once)]
    {
        let own = measure(kafka, job, output, &contenders[0], scale, report);
        if is_alone {
            continue;
        }
        let theirs = measure(kafka, job, output, &contenders[1], scale, report);
        let mut judge = |what: &str, ratio, target| {
            let what = format!("{job}: {what} of {} over ours", contenders[1].name);
            report.judge(&what, ratio, Target::AtLeast(target), "×");
        };
        judge("99th-percentile latency", theirs.latency / own.latency, 2.0);
        if output == Output::Judged {
            judge("memory at 1,000 a second", theirs.megabytes / own.megabytes, 20.0);
            judge("time until healthy", theirs.start_up / own.start_up, 50.0);
        }
        report.judge(&format!("{job}: CPU when idle"), own.idle_percent, Target::AtMost(0.5), "%");
    }
}

fn measure(
    kafka: &Kafka,
    job: &str,
    output: Output,
    contender: &Contender,
    scale: Scale,
    report: &mut Report,
) -> Measured {
    // Each start has a group of its own, so that none waits for the one before.
    let mut starts =
        Vec::from_iter((0..2).map(|_| Wiring::new(kafka, 1).start(contender).time_to_health));
    let wiring = Wiring::new(kafka, WORKLOAD.partitions);
    let started = wiring.start(contender);
    starts.push(started.time_to_health);
    let start_up = Sample::from_iter(starts.iter().map(|time| time.as_secs_f64() * 1000.0));

    let (reader, Scale { period, records, .. }) = (open_output(&wiring), scale);
    let mut sent = 0;
    let mut next = |count: usize| {
        sent += count;
        sent - count..sent
    };
    // One for all periods, since a new producer holds its first records back for half a second.
    let writer = kafka.writer(&[("linger.ms", "0")]);
    let steadily = |articles| latencies(&writer, &wiring.input, &reader, output, articles);
    // Before the backlogs, which would make a JVM touch its whole heap.
    steadily(next(TIMED_PERIODS * period));
    let megabytes = megabytes(started.process.resident_memory());
    warm_up(&started, scale, |_| {
        let articles = next(records);
        kafka.produce(&wiring.input, articles.clone().map(record));
        receive(&reader, output, articles);
    });
    steadily(next(period));

    let (timed, span) =
        (next(TIMED_PERIODS * period), Duration::from_millis((TIMED_PERIODS * period) as u64));
    let (latencies, busy_percent) = std::thread::scope(|scope| {
        let busy = scope.spawn(|| cpu_percent(&started, Duration::ZERO, span));
        (steadily(timed), busy.join().unwrap())
    });
    let latency = Sample::from_iter((0..TIMED_PERIODS).map(|index| {
        let own = latencies.iter().filter(|(place, _)| place / period == index);
        Sample::from_iter(own.map(|(_, time)| time.as_secs_f64() * 1000.0)).percentile(99)
    }));

    let idle_percent = cpu_percent(&started, Duration::from_secs(2), span);
    report.row(
        "At 1,000 a second | Contender | 99th-percentile latency, ms | Resident MB | Healthy after, ms | CPU, % | Idle CPU, %",
        format!("{job} | {} | {latency} | {megabytes:.0} | {start_up} | {busy_percent:.1} | {idle_percent:.1}", contender.name),
    );
    Measured { latency: latency.median(), megabytes, start_up: start_up.median(), idle_percent }
}

/// Of one core, over `span` from `delay` on.
fn cpu_percent(started: &Started, delay: Duration, span: Duration) -> f64 {
    std::thread::sleep(delay);
    let before = started.cpu_time();
    std::thread::sleep(span);
    100.0 * (started.cpu_time() - before).div_duration_f64(span)
}

/// Each result's place among `articles`, and how long it took.
fn latencies(
    writer: &Writer,
    input: &str,
    reader: &BaseConsumer,
    output: Output,
    articles: Range<usize>,
) -> Vec<(usize, Duration)> {
    let (sent, arrived) = std::thread::scope(|scope| {
        let arrived = scope.spawn(|| receive(reader, output, articles.clone()));
        (send(writer, input, articles.clone()), arrived.join().unwrap())
    });
    let places = arrived.into_iter().map(|(n, at)| (n - articles.start, at));
    places.map(|(place, at)| (place, at - sent[place])).collect()
}

fn record(n: usize) -> Record {
    json_record(WORKLOAD.article(n)).on(n as i32 % WORKLOAD.partitions)
}

/// When each record was handed to the producer.
fn send(writer: &Writer, input: &str, articles: Range<usize>) -> Vec<Instant> {
    let began = Instant::now();
    let send = |(millis, record)| {
        std::thread::sleep(Duration::from_millis(millis).saturating_sub(began.elapsed()));
        let at = Instant::now();
        writer.send(input, &record);
        at
    };
    let sent = (0..).zip(articles.map(record)).map(send).collect();
    writer.flush();
    sent
}

/// It reads committed records only.
fn open_output(wiring: &Wiring<'_>) -> BaseConsumer {
    let mut config = wiring.kafka.config();
    let reader: BaseConsumer =
        config.set("group.id", "latency").set("fetch.wait.max.ms", "10").create().unwrap();
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range(&wiring.output, 0, WORKLOAD.partitions - 1);
    partitions.set_all_offsets(Offset::Beginning).unwrap();
    reader.assign(&partitions).unwrap();
    reader
}

/// Each result's article, and when it arrived.
fn receive(reader: &BaseConsumer, output: Output, articles: Range<usize>) -> Vec<(usize, Instant)> {
    let (mut due, mut arrived) = (Due::new(output, WORKLOAD, articles, |_| 0), Vec::new());
    while due.len() > 0 {
        let record = poll_for(PATIENCE, || reader.poll(Duration::from_secs(1)));
        let (record, at) = (record.expect("results were lost").unwrap(), Instant::now());
        arrived.push((due.strike(record.payload_view().unwrap().unwrap(), true), at));
    }
    arrived
}
