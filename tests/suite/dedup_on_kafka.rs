//! Dedup's state, topics and group.

use ferroflow_tests::{Process, Record, eventually, ferroflow, sorted, texts};

use crate::support::{QUICK_REFRESH, Stream, assert_mentions};

const EVER: [&str; 2] = ["--key-expression=payload", "--inactivity-gap=never"];

fn numbered(range: std::ops::Range<i32>, partitions: i32) -> impl Iterator<Item = Record> {
    range.map(move |n| Record::new(n.to_string()).on(fastrand::i32(0..partitions)))
}

fn assert_each_once(stream: &Stream<'_>, count: i32) {
    assert!(
        sorted(stream.settle().iter().map(|record| record.text().parse::<i32>().unwrap()))
            .into_iter()
            .eq(0..count)
    );
}

/// After a rebalance, an instance reads its last second of changes again.
fn let_the_changelog_rest() {
    std::thread::sleep(std::time::Duration::from_secs(3));
}

#[test]
fn instances_and_added_partitions_share_one_state() {
    let stream = Stream::new(2);
    let options = [&EVER[..], &[QUICK_REFRESH]].concat();
    let first = stream.start("dedup-processor", &options);
    stream.produce(numbered(0..2000, 2).chain(numbered(0..2000, 2)));
    assert_each_once(&stream, 2000);
    let_the_changelog_rest();

    let second = stream.start("dedup-processor", &options);
    second.wait_for_log("restored ");
    stream.kafka.grow(&stream.input, 5);
    let added = format!("{}-4", stream.input);
    eventually("the added partitions are read", || {
        [&first, &second].iter().any(|instance| instance.stderr().contains(&added))
    });
    // More than one member may have asked for a rebalance.
    std::thread::sleep(std::time::Duration::from_secs(4));
    stream.produce(numbered(0..3000, 5));
    assert_each_once(&stream, 3000);
    assert!(second.metric(&["ferroflow_restored_records_total"]) > 500.0);
    // It kept its partition over each rebalance, and nothing was written during one.
    assert!(first.metric(&["ferroflow_restored_records_total"]) < 50.0);

    first.stop();
    stream.produce(numbered(0..4000, 5));
    assert_each_once(&stream, 4000);
    assert_eq!(stream.kafka.watermarks(&stream.topic("dedup-changelog")).len(), 2);
}

#[test]
fn an_output_keeps_its_key_or_gets_the_expressions_value() {
    let stream = Stream::new(1);
    stream.produce([
        Record::new(r#"{"url":"a"}"#).keyed("own").with("h", "v").at(5),
        Record::new(r#"{"url":"b"}"#),
    ]);
    let _dedup = stream.start("dedup-processor", &[]);
    let output = stream.settle();
    assert_eq!(output[0], stream.kafka.read(&stream.input)[0]);
    assert_eq!(output[1].key.as_deref(), Some(&b"b"[..]));
}

#[test]
fn internal_topics_have_the_right_settings_and_shrink() {
    let (stream, kafka) = (Stream::new(1), ferroflow_tests::Kafka::shared());
    let (shuffle, changelog) = (stream.topic("dedup-shuffle"), stream.topic("dedup-changelog"));
    stream.produce([Record::new("old").at(1000), Record::new("new").at(10_000_000)]);
    let dedup =
        stream.start("dedup-processor", &["--key-expression=payload", "--inactivity-gap=1"]);
    stream.settle();
    assert_eq!(
        [kafka.setting(&changelog, "cleanup.policy"), kafka.setting(&shuffle, "retention.ms")],
        ["compact", "-1"]
    );
    eventually("the old key is swept", || dedup.metric(&["ferroflow_state_keys_in_memory"]) == 1.0);
    let processed = kafka.watch_group(&stream.name, &shuffle)();
    dedup.stop();
    assert!(processed > 0 && kafka.watermarks(&shuffle)[0].0 >= processed);

    let mut compacted = std::collections::BTreeMap::new();
    kafka.scan(&changelog, |record| drop(compacted.insert(record.key.unwrap(), record.value)));
    assert_eq!(
        compacted.iter().filter(|(key, value)| key[0] == b'm' && value.is_some()).count(),
        1
    );
}

#[test]
fn state_built_otherwise_is_refused_with_the_remedy() {
    let stream = Stream::new(2);
    let dedup = stream.start("dedup-processor", &EVER);
    dedup.wait_for_log("restored");
    let refusal = |process: Process| {
        let finished = process.wait();
        assert_eq!(finished.code, Some(1));
        assert_mentions(
            &finished.stderr,
            &["after deleting the topics", &stream.topic("dedup-changelog")],
        );
        finished.stderr
    };
    assert_mentions(&refusal(stream.start("dedup-processor", &[])), &["the key rule `payload`"]);
    assert_mentions(
        &refusal(stream.start("dedup-processor", &[EVER[0], "--state-partitions=3"])),
        &["partition count of 2"],
    );
    let other_input = stream.deploy(
        "dedup-processor",
        "dedup",
        Some(&stream.topic("other")),
        Some(&stream.output),
        &EVER,
    );
    assert_mentions(&refusal(other_input), &[&format!("the input `{}`", stream.input)]);
    stream.kafka.grow(&stream.topic("dedup-shuffle"), 3);
    assert_mentions(&refusal(stream.start("dedup-processor", &EVER)), &["partition count of 2"]);
}

#[test]
fn a_changelog_that_would_lose_keys_is_refused() {
    let stream = Stream::new(1);
    stream.kafka.create(&stream.topic("dedup-changelog"), 1, &[]);
    assert_mentions(
        &stream.start("dedup-processor", &[]).wait().stderr,
        &["set cleanup.policy=compact"],
    );
}

#[test]
fn fused_and_separate_apps_open_the_same_state() {
    let stream = Stream::new(1);
    let definition =
        format!("{} = splitter | dedup {} > :{}", stream.name, EVER.join(" "), stream.output);
    assert_eq!(ferroflow(&["run", &definition, &stream.kafka.argument()], "[1,2,1]").code, Some(0));
    let stream = Stream { input: stream.topic("splitter"), ..stream };
    let _dedup = stream.start("dedup-processor", &EVER);
    stream.produce(["2", "3"].map(Record::new));
    assert_eq!(texts(&stream.settle()), ["1", "2", "3"]);
}

#[test]
fn a_finite_input_drains_each_shuffle_and_flushes_only_if_told() {
    let stream = Stream::new(1);
    let by = |member| format!("dedup --key-expression=payload.{member} --state-partitions=2");
    let definition = format!(
        "{} = a: {} --emit=close --inactivity-gap=1h | b: {} > :{}",
        stream.name,
        by("a"),
        by("b"),
        stream.output
    );
    let run = |flush, input| {
        assert_eq!(
            ferroflow(&["run", &definition, &stream.kafka.argument(), flush], input).code,
            Some(0)
        );
        stream.kafka.read(&stream.output).len()
    };
    assert_eq!(run("--flush=false", "{\"a\":1,\"b\":1}\n{\"a\":1,\"b\":2}\n{\"a\":2,\"b\":1}"), 0);
    assert_eq!(run("--flush", "{\"a\":3,\"b\":3}"), 2);
}

#[test]
fn a_java_member_of_the_group_and_dedup_work_side_by_side() {
    let stream = Stream::new(2);
    let arguments = format!(
        "log --server.port=0 {} --spring.cloud.stream.bindings.input.destination={} --spring.cloud.stream.bindings.input.group={}",
        stream.kafka.argument(),
        stream.output,
        stream.name
    );
    let dedup = stream.start("dedup-processor", &EVER);
    stream.produce(numbered(0..500, 2));
    assert_each_once(&stream, 500);
    let_the_changelog_rest();
    let mut java = std::process::Command::new(ferroflow_tests::repository("bench/peers/run"));
    let log = Process::spawn(java.args(arguments.split(' ')));
    log.wait_for_log("partitions assigned");
    stream.produce(numbered(0..600, 2));
    assert_each_once(&stream, 600);
    eventually("Java has logged each once", || {
        log.stdout().lines().filter(|line| line.contains(" log-sink   ")).count() == 600
    });
    assert!(dedup.metric(&["ferroflow_restored_records_total"]) < 50.0);
}
