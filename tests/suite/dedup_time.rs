//! Dedup's rules of time, with record timestamps on a real broker.

use std::process::Command;
use std::time::Duration;

use ferroflow_tests::{Process, Record, eventually, now_millis, repository, sorted, texts};

use crate::support::Stream;

/// Long ago, so that the clock cannot stand in for record time.
const START: i64 = 1_500_000_000_000;
const BY_LETTER: &str = "--key-expression=payload.substring(0,1)";

/// `a@5` is the key `a`, five seconds after the start.
fn records(script: &str) -> Vec<Record> {
    let seconds = |text: &str| text.split_once('@').unwrap().1.parse::<f64>().unwrap();
    script
        .split(' ')
        .map(|text| Record::new(text).at(START + (seconds(text) * 1000.0) as i64))
        .collect()
}

fn output(options: &[&str], records: Vec<Record>) -> String {
    let stream = Stream::new(1);
    stream.produce(records);
    let _dedup = stream.start("dedup-processor", &[options, &[BY_LETTER]].concat());
    texts(&stream.settle()).join(" ")
}

#[test]
fn a_repeat_is_within_the_gap_of_the_last_sighting() {
    let gap = ["--inactivity-gap=10", "--grace=100s"];
    let script = "a@0 a@10 a@20 a@30.001 b@50 b@45 b@60 c@200 b@65 b@66 d@95 d@96 e@300 c@205 f@311 c@206 c@207";
    // `b` and `d` come later than grace, so they are no longer held. `c` is, to 315.
    assert_eq!(output(&gap, records(script)), "a@0 a@30.001 b@50 c@200 b@65 b@66 d@95 e@300 f@311");
}

#[test]
fn expire_after_counts_from_first_sight() {
    assert_eq!(
        output(&["--expire-after=10s"], records("a@0 a@6 a@10 a@11 a@20 a@22")),
        "a@0 a@11 a@22"
    );
}

#[test]
fn a_record_marked_for_reprocessing_passes() {
    let mut input = records("a@0 a@1 a@2 a@3");
    input[1] = input[1].clone().with("dedup_reprocess", "true");
    input[2] = input[2].clone().with("dedup_reprocess", "false");
    assert_eq!(output(&[], input), "a@0 a@1");
}

#[test]
fn a_time_far_ahead_of_the_clock_expires_nothing() {
    let stream = Stream::new(1);
    let input = stream.topic("lenient");
    stream.kafka.create(&input, 1, &[("message.timestamp.after.max.ms", &i64::MAX.to_string())]);
    let ahead = |text| Record::new(text).at(now_millis() + 86_400_000);
    stream.kafka.produce(
        &input,
        [records("a@0"), vec![ahead("z1"), ahead("a1")], records("a@2 z@3")].concat(),
    );
    let stream = Stream { input, ..stream };
    let _dedup = stream.start("dedup-processor", &[BY_LETTER, "--inactivity-gap=10"]);
    assert_eq!(texts(&stream.settle()), ["a@0", "z1"]);
}

#[test]
fn a_session_closes_when_time_passes_and_when_the_input_goes_quiet() {
    let stream = Stream::new(2);
    stream.produce(records("a@0 a@1.5 a@1 b@9 b@10").into_iter().map(|record| record.on(0)));
    let _dedup =
        stream.start("dedup-processor", &[BY_LETTER, "--emit=close", "--inactivity-gap=2"]);
    let closed = stream.kafka.wait_for(&stream.output, 2);
    let summary = |record: &Record| {
        let [count, first, last] = ["count", "first_time", "last_time"]
            .map(|name| record.header_text(&format!("dedup_{name}")).parse::<i64>().unwrap());
        (
            record.text().to_owned(),
            record.timestamp.unwrap() - START,
            count,
            first - START,
            last - START,
        )
    };
    assert_eq!(
        Vec::from_iter(closed.iter().map(summary)),
        [("a@0".into(), 0, 3, 0, 1500), ("b@9".into(), 9000, 2, 9000, 10_000)]
    );

    // The idle flush has not moved record time: this is still a repeat, and that is still new.
    stream.produce(records("b@11 c@3"));
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 3))[2..], ["c@3"]);
}

#[test]
fn drift_between_partitions_in_a_backlog_repeats_no_key() {
    let (stream, count) = (Stream::new(3), 30_000);
    let copy =
        |n: i64, partition| Record::new(format!("{n:0200}")).at(START + n * 60_000).on(partition);
    stream.produce((0..2).flat_map(|partition| (0..count).map(move |n| copy(n, partition))));
    let dedup = stream.start(
        "dedup-processor",
        &["--key-expression=payload", "--inactivity-gap=1", "--grace=0s"],
    );
    assert_eq!(stream.settle().len(), count as usize);
    // The third partition is empty, and holds nothing back.
    eventually("the keys have expired", || {
        dedup.metric(&["ferroflow_state_keys_in_memory"]) < 10.0
    });
}

fn seeded_input(seed: u64, count: usize, disorder: i64) -> Vec<Record> {
    let (mut random, mut time) = (fastrand::Rng::with_seed(seed), START);
    let record = |n| {
        // Even times, against an odd gap: no two are exactly one gap apart.
        time += 2 * random.i64(0..150);
        let url = random.usize(..if n % 2 == 0 { 20 } else { 400 });
        Record::new(format!(r#"{{"url":"u{url}","n":{n}}}"#)).at(time - random.i64(0..=disorder))
    };
    (0..count).map(record).collect()
}

#[test]
fn a_backlog_gives_the_same_output_as_a_live_run() {
    let input = seeded_input(1, 3000, 20_000);
    let options = ["--inactivity-gap=5", "--grace=3s", "--state-partitions=3"];
    let [live, backlog] = [300, input.len()].map(|chunk_size| {
        let (stream, mut dedup) = (Stream::new(1), None);
        for (index, chunk) in input.chunks(chunk_size).enumerate() {
            stream.produce(chunk.to_vec());
            dedup.take_if(|_| index == 5).map(Process::stop);
            dedup.get_or_insert_with(|| stream.start("dedup-processor", &options));
            stream.settle();
            std::thread::sleep(Duration::from_millis(index as u64 * 150));
        }
        sorted(stream.settle().into_iter().map(|record| record.value))
    });
    assert!((1000..2900).contains(&live.len()), "{}", live.len());
    assert!(live == backlog);
}

#[test]
fn close_gives_the_records_of_kafka_streams_session_windows() {
    let stream = Stream::new(1);
    let mut input = seeded_input(2, 20_000, 0);
    input.push(
        Record::new(r#"{"url":"closing"}"#).at(input[input.len() - 1].timestamp.unwrap() + 100_000),
    );
    stream.produce(input);
    let theirs = stream.topic("streams");
    stream.kafka.create(&theirs, 1, &[]);
    let arguments = format!(
        "streams-session --brokers={} --application-id={}-streams --input={} --output={theirs} --gap-ms=30001 --state-dir=state --port=0",
        stream.kafka.address, stream.name, stream.input
    );
    let _streams =
        Process::spawn(Command::new(repository("bench/peers/run")).args(arguments.split(' ')));
    let dedup = stream.start("dedup-processor", &["--emit=close", "--inactivity-gap=30001ms"]);

    let payloads = |records: Vec<Record>| {
        sorted(
            records
                .iter()
                .map(|record| record.text().to_owned())
                .filter(|text| !text.contains("closing")),
        )
    };
    let ours = payloads(stream.settle());
    dedup.stop();
    assert!(ours.len() > 5000, "{}", ours.len());
    stream.kafka.wait_for(&theirs, ours.len());
    std::thread::sleep(Duration::from_secs(1));
    assert!(ours == payloads(stream.kafka.read(&theirs)));
}
