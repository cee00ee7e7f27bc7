//! What holds for any app on Kafka.

use std::time::Duration;

use ferroflow_tests::{
    Kafka, Process, Record, Signal, eventually, ferroflow, poll_for, sorted, texts,
};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::support::{QUICK_REFRESH, Stream, assert_mentions};

const QUICK_SESSION: &str =
    "--spring.cloud.stream.kafka.binder.consumer-properties.session.timeout.ms=2000";

/// Arrays of ten consecutive numbers.
fn arrays(range: std::ops::Range<usize>) -> impl Iterator<Item = Record> {
    range
        .map(|n| Record::new(format!("{:?}", Vec::from_iter(n * 10..n * 10 + 10))).on(n as i32 % 3))
}

fn numbers(stream: &Stream<'_>) -> Vec<usize> {
    let mut numbers = Vec::new();
    stream.kafka.scan(&stream.output, |record| numbers.push(record.text().parse().unwrap()));
    sorted(numbers)
}

/// Ends the splitter by `signal` while it has a backlog, and returns the output and its due size.
fn interrupted(signal: Signal, times: usize, options: &[&str]) -> (Vec<usize>, usize) {
    let (stream, mut random, mut sent) = (Stream::new(3), fastrand::Rng::with_seed(5), 0);
    let options = [options, &[QUICK_SESSION, "--apply-sequence=false"]].concat();
    stream.kafka.create(&stream.output, 3, &[]);
    let (committed, mut hits) = (stream.kafka.watch_group(&stream.name, &stream.input), 0);
    while hits < times {
        let backlog = committed() as usize + 40_000;
        stream.produce(arrays(sent..backlog));
        sent = sent.max(backlog);
        let (before, splitter) =
            (stream.kafka.end(&stream.output), stream.start("splitter-processor", &options));
        splitter.wait_for_log("reading [s-");
        eventually("it is at work", || stream.kafka.end(&stream.output) > before + 100);
        std::thread::sleep(Duration::from_millis(random.u64(0..150)));
        splitter.signal(signal);
        assert_eq!(splitter.wait().code, (signal == Signal::TERM).then_some(0));
        hits += usize::from((committed() as usize) < sent);
    }
    let last = stream.start("splitter-processor", &options);
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    last.stop();
    (numbers(&stream), sent * 10)
}

#[test]
fn ten_kills_under_load_lose_no_record() {
    let (mut numbers, count) = interrupted(Signal::KILL, 10, &[]);
    println!("{count} records, {} repeated", numbers.len().saturating_sub(count));
    numbers.dedup();
    assert!(numbers.into_iter().eq(0..count));
}

#[test]
fn with_exactly_once_a_kill_repeats_none_either() {
    let quick_abort =
        "--spring.cloud.stream.kafka.binder.producer-properties.transaction.timeout.ms=4000";
    let (numbers, count) = interrupted(Signal::KILL, 3, &["--delivery=exactly-once", quick_abort]);
    assert!(numbers.into_iter().eq(0..count));
}

#[test]
fn sigterm_under_load_drains_commits_and_repeats_nothing() {
    let (numbers, count) = interrupted(Signal::TERM, 2, &[]);
    assert!(numbers.into_iter().eq(0..count));
}

#[test]
fn every_codec_is_read_and_written_and_aborted_records_are_not() {
    let (stream, codecs) = (Stream::new(1), ["gzip", "lz4", "snappy", "zstd"]);
    let aborter: BaseProducer =
        stream.kafka.config().set("transactional.id", &stream.name).create().unwrap();
    let limit = ferroflow_tests::PATIENCE;
    aborter.init_transactions(limit).and_then(|()| aborter.begin_transaction()).unwrap();
    aborter.send(BaseRecord::<(), _>::to(&stream.input).payload("[\"aborted\"]")).unwrap();
    aborter.flush(limit).and_then(|()| aborter.abort_transaction(limit)).unwrap();
    let padded = codecs.map(|codec| codec.repeat(500));
    for (index, codec) in codecs.into_iter().enumerate() {
        let writer = stream.kafka.writer(&[("compression.type", codec)]);
        writer.send(&stream.input, &Record::new(format!("[\"{}\"]", padded[index])));
        writer.flush();
        let option = format!(
            "--spring.cloud.stream.kafka.bindings.output.producer.compression-type={codec}"
        );
        let splitter = stream.start("splitter-processor", &[&option]);
        assert_eq!(texts(&stream.kafka.wait_for(&stream.output, index + 1)), padded[..=index]);
        splitter.stop();
    }
}

#[test]
fn a_bridge_joins_topics_and_standard_input() {
    let stream = Stream::new(1);
    let published = ferroflow(
        &["run", &format!("bridge > :{}", stream.input), &stream.kafka.argument()],
        "a\nb",
    );
    assert_eq!(published.code, Some(0), "{}", published.stderr);
    let _copy = Process::start(
        "ferroflow",
        &["run", &format!(":{} > :{}", stream.input, stream.output), &stream.kafka.argument()],
    );
    assert_eq!(stream.kafka.wait_for(&stream.output, 2), stream.kafka.read(&stream.input));
}

#[test]
fn a_stalled_output_stalls_the_input_in_bounded_memory() {
    let stream = Stream::new(3);
    let record = Record::new("x".repeat(1000));
    stream.produce((0..200_000).map(|n| record.clone().on(n % 3)));
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command = std::process::Command::new(ferroflow_tests::binary("ferroflow"));
    command.args([
        "run",
        &format!(":{} > bridge", stream.input),
        "--name",
        &stream.name,
        &stream.kafka.argument(),
    ]);
    let run = Process::spawn_to(&mut command, writer);
    drop(command);
    run.wait_for_log("reading [s-");
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(stream.kafka.watch_group(&stream.name, &stream.input)(), 0);
    let copied =
        std::io::copy(&mut std::io::Read::take(&mut reader, 200_000 * 1001), &mut std::io::sink())
            .unwrap();
    assert_eq!(copied, 200_000 * 1001);
    assert!(run.peak_memory() < 64 << 20, "{} MB", run.peak_memory() >> 20);
}

#[test]
fn a_broker_that_is_away_is_waited_for_and_fails_only_readiness() {
    let kafka = Kafka::private("outage", &[]);
    let stream = Stream::on(&kafka, 1);
    let probes = |app: &Process| {
        ["/actuator/health", "/actuator/info", "/actuator/health/readiness"]
            .map(|path| app.get(path).0)
    };
    kafka.control(&["halt"]);
    let source = stream.deploy("http-source", "http", None, Some(&stream.input), &["--timeout=1s"]);
    let splitter = stream.start("splitter-processor", &[]);
    splitter.wait_for_log(&format!("waiting for Kafka at {}", kafka.address));
    assert_eq!((probes(&splitter), source.post("[\"refused\"]")), ([200, 200, 503], 503));
    stream.start("splitter-processor", &[]).stop();

    for round in 1..=2 {
        kafka.control(&["start"]);
        eventually("both are ready", || [probes(&source), probes(&splitter)] == [[200; 3]; 2]);
        eventually("a post is accepted", || source.post(format!("[{round}]")) == 202);
        eventually("it arrives", || {
            texts(&kafka.read(&stream.output)).contains(&&*round.to_string())
        });
        assert_eq!(kafka.read(&stream.output)[0].text(), "1");
        kafka.control(&["halt", "--kill"]);
        eventually("readiness fails", || probes(&splitter) == [200, 200, 503]);
        assert_eq!(source.post("[\"in doubt\"]"), 503);
    }
    std::thread::scope(|scope| [source, splitter].map(|app| drop(scope.spawn(|| app.stop()))));
}

/// A busy client asks the departing broker for metadata, and is told that there are no brokers.
#[test]
fn busy_apps_go_on_after_each_orderly_restart_of_the_only_broker() {
    let kafka = Kafka::private("restarts", &[]);
    let topics = ["a", "b", "c", "d"];
    for topic in topics {
        kafka.create(topic, 1, &[]);
        kafka.produce(topic, [Record::new("for ever round the ring")]);
    }
    let _ring = [0, 1, 2, 3].map(|index| {
        let stream = format!(":{} > :{}", topics[index], topics[(index + 1) % 4]);
        Process::start("ferroflow", &["run", &stream, &kafka.argument(), QUICK_REFRESH])
    });
    let go_round = || {
        let before = kafka.end("a");
        // Shorter than the wait after which a consumer gives up on its client.
        let moved =
            poll_for(Duration::from_secs(60), || (kafka.end("a") > before + 100).then_some(()));
        assert!(moved.is_some(), "the records have stopped");
    };
    for _ in 0..8 {
        go_round();
        kafka.control(&["restart"]);
    }
    go_round();
}

#[test]
fn a_broker_that_cannot_do_transactions_is_named_with_the_way_out() {
    let kafka = Kafka::private("no-transactions", &["transaction.state.log.replication.factor=3"]);
    let stream = Stream::on(&kafka, 1);
    let refused = stream.start("dedup-processor", &["--key-expression=payload"]).wait();
    assert_eq!(refused.code, Some(1));
    assert_mentions(
        &refused.stderr,
        &["transaction.state.log.replication.factor is 3", "1 broker", "--delivery=at-least-once"],
    );

    let _dedup =
        stream.start("dedup-processor", &["--delivery=at-least-once", "--key-expression=payload"]);
    stream.produce(["a", "a", "b"].map(Record::new));
    assert_eq!(texts(&stream.settle()), ["a", "b"]);
}

#[test]
fn a_missing_permission_for_transactions_is_named_with_the_way_out() {
    let authorizer =
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let kafka =
        Kafka::private("no-permission", &[authorizer, "allow.everyone.if.no.acl.found=true"]);
    let deny = r#"jars=(target/kafka/jars-*); java -cp "${jars[0]}/*" tests/java/DenyTransactions.java "$0""#;
    let mut command = std::process::Command::new("bash");
    assert!(
        command
            .args(["-c", deny, &kafka.address])
            .current_dir(ferroflow_tests::repository(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    let refused = Stream::on(&kafka, 1).start("dedup-processor", &[]).wait();
    assert_eq!(refused.code, Some(1));
    assert_mentions(
        &refused.stderr,
        &["Transactional Id authorization failed", "--delivery=at-least-once"],
    );
}
