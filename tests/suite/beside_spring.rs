//! Streams that mix these apps with real Spring Cloud Stream apps, all in one group.

use std::collections::BTreeMap;
use std::process::Command;

use ferroflow_tests::{Process, Record, eventually, http, repository, sorted, texts};

use crate::support::{QUICK_REFRESH, Stream, logged};

const PARTITIONED: [&str; 2] = [
    "--spring.cloud.stream.bindings.output.producer.partitionKeyExpression=#jsonPath(payload,'$.id')",
    "--spring.cloud.stream.bindings.output.producer.partitionCount=11",
];
/// Arithmetic and a method call, which fail unless the headers arrive with their types.
const SHOW_HEADERS: &str = "payload+' '+(headers.sequenceNumber+10*headers.sequenceSize)+' '+headers.correlationId.toString().length()";
const IDS: [&str; 8] =
    ["\"hello\"", "\"é😀\"", "\"polygenelubricants\"", "42", "\"42\"", "-7", "4294967297", "1.5"];

fn spring(stream: &Stream<'_>, peer: &str, input: &str, output: &str, options: &[&str]) -> Process {
    let bindings = [
        ("input.destination", input),
        ("input.group", &stream.name),
        ("output.destination", output),
    ];
    let mut command = Command::new(repository("bench/peers/run"));
    command.args([peer, "--server.port=0", &stream.kafka.argument()]).args(options);
    Process::spawn(
        command.args(
            bindings.map(|(key, value)| format!("--spring.cloud.stream.bindings.{key}={value}")),
        ),
    )
}

fn readings() -> [String; 8] {
    IDS.map(|id| format!(r#"{{"id":{id}}}"#))
}

fn array() -> Record {
    Record::new(format!("[{}]", readings().join(","))).with("traceparent", "00-abc-01")
}

fn with_headers() -> Vec<String> {
    sorted((81..).zip(readings()).map(|(sum, reading)| format!("{reading} {sum} 36")))
}

#[test]
fn rust_spring_rust() {
    let stream = Stream::new(1);
    let (split, shown) = (stream.topic("splitter"), stream.topic("transform"));
    let splitter = stream.deploy(
        "splitter-processor",
        "splitter",
        Some(&stream.input),
        Some(&split),
        &PARTITIONED,
    );
    stream.produce([array()]);
    stream.kafka.wait_for(&split, 8);
    let _java = spring(
        &stream,
        "transform",
        &split,
        &shown,
        &[&format!("--spel.function.expression={SHOW_HEADERS}")],
    );
    let expression = "--expression=payload+' '+(headers.sequenceSize*2)+' '+headers.contentType";
    let log = stream.deploy("log-sink", "log", Some(&shown), None, &[expression]);
    eventually("all arrive", || logged(&log).len() >= 8);
    assert_eq!(
        sorted(logged(&log)),
        Vec::from_iter(with_headers().iter().map(|text| format!("{text} 16 application/json")))
    );

    let rebalances = || [&splitter, &log].map(|app| app.stderr().matches("reading [").count());
    let before = rebalances();
    std::thread::sleep(std::time::Duration::from_secs(5));
    assert_eq!(rebalances(), before, "the group has settled");
}

#[test]
fn partitions_added_to_other_apps_topics_are_read_though_the_leader_reads_none_of_them() {
    let stream = Stream::new(1);
    let (for_spring, for_rust) = (stream.topic("transform"), stream.topic("log"));
    // The first member of a group stays its leader.
    let leader = stream.deploy("log-sink", "leader", Some(&stream.input), None, &[QUICK_REFRESH]);
    leader.wait_for_log("reading [");
    stream.kafka.create(&for_spring, 1, &[]);
    stream.kafka.create(&for_rust, 1, &[]);
    let options = ["--spel.function.expression=payload"];
    let _java = spring(&stream, "transform", &for_spring, &for_rust, &options);
    let log = stream.deploy("log-sink", "log", Some(&for_rust), None, &[]);
    stream.kafka.produce(&for_spring, [Record::new("old")]);
    eventually("the group has formed", || logged(&log) == ["old"]);

    for topic in [&for_spring, &for_rust] {
        stream.kafka.grow(topic, 2);
        stream.kafka.produce(topic, [Record::new(topic).on(1)]);
        eventually("the new partition is read", || logged(&log).contains(topic));
    }
}

#[test]
fn spring_rust_spring_and_both_choose_the_same_partitions() {
    let stream = Stream::new(1);
    let (split, filtered) = (stream.topic("splitter"), stream.topic("filter"));
    let (pieces, elements) =
        (stream.topic("pieces"), "--splitter.expression=#jsonPath(payload,'$.*')");
    let _splitter = spring(&stream, "splitter", &stream.input, &pieces, &[elements]);
    // Spring's splitter sends all pieces of a message to one partition, whatever their keys.
    let options = [&PARTITIONED[..], &["--filter.function.expression=true"]].concat();
    let _partitioner = spring(&stream, "filter", &pieces, &split, &options);
    stream.produce([array()]);
    let theirs = stream.kafka.wait_for(&split, 8);
    let options =
        [&PARTITIONED[..], &["--expression=headers.sequenceNumber <= headers.sequenceSize"]]
            .concat();
    let _filter =
        stream.deploy("filter-processor", "filter", Some(&split), Some(&filtered), &options);
    let ours = stream.kafka.wait_for(&filtered, 8);
    let by_payload = |records: Vec<Record>| {
        BTreeMap::from_iter(records.into_iter().map(|record| (record.value.clone(), record)))
    };
    assert!(
        std::collections::BTreeSet::from_iter(theirs.iter().map(|record| record.partition)).len()
            > 3
    );
    assert_eq!(
        by_payload(ours),
        by_payload(theirs),
        "payloads, headers, timestamps and partitions"
    );

    let log = spring(
        &stream,
        "log",
        &filtered,
        "unused",
        &[&format!("--log.consumer.expression={SHOW_HEADERS}")],
    );
    let lines = || {
        sorted(
            log.stdout()
                .lines()
                .filter_map(|line| Some(line.split_once(" : ")?.1))
                // Spring's splitter prints its elements again, with escapes.
                .map(|text| text.replace(r"\uD83D\uDE00", "😀"))
                .filter(|text| text.starts_with("{\"id")),
        )
    };
    eventually("Java has logged all", || lines().len() >= 8);
    assert_eq!(lines(), with_headers());
}

#[test]
fn a_rust_app_takes_over_at_javas_committed_offset() {
    let stream = Stream::new(1);
    let source = stream.deploy("http-source", "http", None, Some(&stream.input), &[]);
    let post = |text: &str| {
        assert_eq!(
            http().post(source.url("/")).content_type("text/plain").send(text).unwrap().status(),
            202
        )
    };
    let expression =
        "--spel.function.expression=payload.toUpperCase()+headers.http_requestMethod.length()";
    let java = spring(&stream, "transform", &stream.input, &stream.output, &[expression]);
    ["a", "b"].into_iter().for_each(post);
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    java.signal(ferroflow_tests::Signal::TERM);
    java.wait();

    post("c");
    let _rust = stream.start("transform-processor", &[expression]);
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    assert_eq!(texts(&stream.kafka.read(&stream.output)), ["A4", "B4", "C4"]);
}
