//! `--trigger=once`, where a group starts, how fast it reads, and `ferroflow reset`.

use std::fs::File;
use std::process::Command;
use std::time::{Duration, Instant};

use ferroflow_tests::{
    Finished, Process, Record, binary, eventually, ferroflow, now_millis, sorted, texts,
};

use crate::support::{Stream, assert_mentions};
use crate::windows::{Table, batch_windows, events, payload, upsert};

const COUNT: &str = "window-count --key-expression=payload.k --timestamp-expression=payload.t --window=10s --watermark=30s";

/// The apps between the stream's two topics.
fn definition(stream: &Stream<'_>, apps: &str) -> String {
    format!("{} = :{} > {apps} > :{}", stream.name, stream.input, stream.output)
}

fn command(stream: &Stream<'_>, verb: &str, apps: &str, flags: &[&str], stdin: &str) -> Finished {
    let text = definition(stream, apps);
    ferroflow(&[&[verb, &text, &stream.kafka.argument()], flags].concat(), stdin)
}

fn once(stream: &Stream<'_>, apps: &str, flags: &[&str]) -> String {
    let finished = command(stream, "run", apps, &[&["--trigger=once"], flags].concat(), "");
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished.stderr
}

fn table(stream: &Stream<'_>) -> (Table, usize) {
    let mut table = Table::new();
    let replaced = upsert(&mut table, stream.kafka.read(&stream.output).iter().map(Record::text));
    (table, replaced)
}

fn numbers(range: std::ops::Range<i32>, partitions: i32) -> impl Iterator<Item = Record> {
    range.map(move |number| Record::new(number.to_string()).on(number % partitions))
}

#[test]
fn five_runs_over_a_growing_topic_give_the_table_of_one_that_never_stops() {
    let events = events(1, 5000, 12);
    let records =
        Vec::from_iter((0..).zip(&events).map(|(n, event)| Record::new(payload(*event)).on(n % 3)));
    let watermark = events.iter().map(|event| event.1).max().unwrap() - 30;
    for mode in ["append", "update"] {
        let apps = format!("{COUNT} --output-mode={mode}");
        let (piecewise, continuous) = (Stream::new(4), Stream::new(4));
        continuous.produce(records.clone());
        let running =
            continuous.start("window-count-processor", &Vec::from_iter(apps.split(' ').skip(1)));
        for (part, threads) in records.chunks(1000).zip([1, 2, 1, 1, 3]) {
            piecewise.produce(part.to_vec());
            once(
                &piecewise,
                &apps,
                &[&format!("--spring.cloud.stream.bindings.input.consumer.concurrency={threads}")],
            );
        }
        let mut expected = batch_windows(&events, 10, 10);
        expected.retain(|(_, _, end), _| mode == "update" || *end <= watermark);
        eventually("the continuous run has caught up", || table(&continuous).0 == expected);
        let (table, replaced) = table(&piecewise);
        assert!(table == expected, "{mode}: {} rows for {}", table.len(), expected.len());
        assert!(mode == "update" || replaced == 0, "{replaced} rows were sent again");
        assert_eq!(running.metric(&["outcome=\"dead_lettered\""]), 0.0);
        let result = &piecewise.kafka.read(&piecewise.output)[0];
        let key = str::from_utf8(result.key.as_ref().unwrap()).unwrap();
        assert!(result.text().starts_with(&format!("{},\"count\":", &key[..key.len() - 1])));
        assert!(result.timestamp.unwrap() > now_millis() - 3_600_000);
    }
}

#[test]
fn drift_in_a_backlog_makes_nothing_late_and_closed_windows_free_their_state() {
    let (stream, events) = (Stream::new(3), events(2, 20_000, 0));
    let padded =
        |event| payload(event).replace('}', &format!(",\"pad\":\"{}\"}}", "x".repeat(400)));
    // Partition 1 has a twentieth of the records, so it is read far ahead. Partition 2 has none.
    stream.produce(
        (0..).zip(&events).map(|(n, event)| Record::new(padded(*event)).on((n % 20 == 0).into())),
    );
    let app = stream.start("window-count-processor", &Vec::from_iter(COUNT.split(' ').skip(1)));
    let mut expected = batch_windows(&events, 10, 10);
    expected.retain(|(_, _, end), _| *end <= events[19_999].1 - 30);
    eventually("all closed windows are sent", || table(&stream) == (expected.clone(), 0));
    eventually("only the open ones are held", || {
        app.metric(&["state_bytes", "memory"]) < 200_000.0
    });

    stream.produce([Record::new(payload(events[0])).on(2), Record::new(payload(events[0])).on(0)]);
    let letters = stream.kafka.wait_for(&stream.dead_letters(), 2);
    let reasons =
        sorted(letters.iter().map(|letter| &letter.header_text("x-exception-message")[..12]));
    assert_eq!(reasons, ["late: it tra", "late: its wi"]);
}

#[test]
fn a_run_stops_at_the_ends_that_it_saw_and_keeps_to_its_rate() {
    let stream = Stream::new(2);
    stream.produce(numbers(0..800, 2));
    let began = Instant::now();
    let app = stream.start(
        "filter-processor",
        &["--expression=true", "--trigger=once", "--max-rate-per-partition=100"],
    );
    app.wait_for_log("reading [");
    stream.kafka.wait_for(&stream.output, 1);
    stream.produce(numbers(800..900, 2));
    assert_eq!(app.wait().code, Some(0));
    assert!(began.elapsed() > Duration::from_secs(3));
    let expected = sorted((0..800).map(|number| number.to_string()));
    assert_eq!(sorted(texts(&stream.kafka.read(&stream.output))), expected);
    assert_eq!(stream.kafka.watch_group(&stream.name, &stream.input)(), 800);
}

#[test]
fn a_new_group_starts_where_it_is_told() {
    let hour = now_millis() / 3_600_000 * 3_600_000 - 7_200_000;
    let date = ferroflow_tests::gdelt::format_time(hour, "%d %b %Y %H:%M");
    for (place, expected) in
        [("earliest", &["a", "b", "c", "d"][..]), (&date, &["c", "d"]), ("LATEST", &["d"])]
    {
        let (stream, flag) = (Stream::new(2), format!("--start-from={place}"));
        stream.produce(
            [("a", 0, -1), ("b", 1, -1), ("c", 1, 0)]
                .map(|(text, partition, time)| Record::new(text).on(partition).at(hour + time)),
        );
        once(&stream, "bridge", &[&flag]);
        stream.produce([Record::new("d").on(0)]);
        once(&stream, "bridge", &[&flag]);
        assert_eq!(sorted(texts(&stream.kafka.read(&stream.output))), expected);
    }
}

#[test]
fn records_that_retention_took_are_counted_aloud() {
    let stream = Stream::new(1);
    stream.produce(numbers(0..10, 1));
    once(&stream, "bridge", &[]);
    stream.produce(numbers(10..100, 1));
    stream.kafka.delete_before(&stream.input, 52);
    let app =
        stream.start("filter-processor", &["--expression=true", "--max-rate-per-partition=1"]);
    app.wait_for_log("up to 42 records of");
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 11))[10], "52");

    // And while it runs.
    stream.kafka.delete_before(&stream.input, 99);
    eventually("the last record is sent", || {
        texts(&stream.kafka.read(&stream.output)).contains(&"99")
    });
    let sent = stream.kafka.read(&stream.output).len() as f64;
    assert!((100.0..=101.0).contains(&(app.metric(&["ferroflow_missed_records_total"]) + sent)));
}

#[test]
fn a_run_ends_although_its_pattern_fits_no_topic() {
    let stream = Stream::new(1);
    let pattern = "--spring.cloud.stream.kafka.bindings.input.consumer.destination-is-pattern=true";
    let app =
        stream.deploy("log-sink", "log", Some("no-such-.*"), None, &[pattern, "--trigger=once"]);
    assert_eq!(app.wait().code, Some(0));
}

#[test]
fn a_source_that_answers_requests_cannot_run_once() {
    let finished = ferroflow(&["check", "http | log", "--trigger=once"], "");
    assert_mentions(&finished.stderr, &["never catches up"]);
}

#[test]
fn a_reset_of_separate_apps_counts_nothing_twice() {
    let (stream, events) = (Stream::new(1), events(3, 300, 0));
    let (unique, counting) = (stream.topic("dedup"), format!("{COUNT} --output-mode=update"));
    let apps = format!("dedup --key-expression=payload | {counting}");
    let finish = |app: Process| assert_eq!(app.wait().code, Some(0));
    let dedup = |trigger| {
        stream.deploy(
            "dedup-processor",
            "dedup",
            Some(&stream.input),
            Some(&unique),
            &["--key-expression=payload", trigger],
        )
    };
    let count = || {
        let options = Vec::from_iter(counting.split(' ').skip(1).chain(["--trigger=once"]));
        finish(stream.deploy(
            "window-count-processor",
            "window-count",
            Some(&unique),
            Some(&stream.output),
            &options,
        ));
    };
    let produce =
        |part: &[_]| stream.produce(part.iter().map(|event| Record::new(payload(*event))));
    produce(&events[..200]);
    finish(dedup("--trigger=once"));
    count();
    // This leaves records in the topic between the two that window-count has not read.
    produce(&events[200..]);
    let running = dedup("--trigger=continuous");
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    assert_mentions(
        &command(&stream, "reset", &apps, &["--from=dedup", "--yes"], "").stderr,
        &["has members"],
    );
    running.stop();

    let unseen = Command::new(binary("ferroflow"))
        .args([
            "reset",
            &definition(&stream, &apps),
            &stream.kafka.argument(),
            "--from=dedup",
            "--yes",
        ])
        .stdout(File::create("/dev/full").unwrap())
        .output();
    assert_mentions(
        &String::from_utf8_lossy_owned(unseen.unwrap().stderr),
        &["nothing was changed"],
    );

    let declined = command(&stream, "reset", &apps, &["--from", "dedup"], "no\n");
    let (rewind, skip) = (format!("{} to its start", stream.input), format!("{unique} to its end"));
    assert_mentions(&declined.stdout, &[&rewind, &skip, "dedup-changelog", "window-count-shuffle"]);
    assert_eq!(
        (declined.code, stream.kafka.watch_group(&stream.name, &stream.input)()),
        (Some(1), 300)
    );
    assert_eq!(command(&stream, "reset", &apps, &["--from=dedup"], "Yes\r\n").code, Some(0));

    stream.kafka.delete(&stream.output);
    finish(dedup("--trigger=once"));
    count();
    let mut distinct = sorted(events);
    distinct.dedup();
    assert_eq!(table(&stream).0, batch_windows(&distinct, 10, 10));
    assert_eq!(stream.kafka.read(&format!("error.{unique}.{}", stream.name)), []);
}

#[test]
fn a_fused_stream_is_reset_from_its_first_app() {
    let (stream, apps) = (Stream::new(1), "splitter | dedup --key-expression=payload");
    stream.produce([Record::new("[1,2,1]")]);
    once(&stream, apps, &[]);
    let reset = |label: &str| command(&stream, "reset", apps, &["--yes", "--from", label], "");
    assert_mentions(&reset("dedup").stderr, &["reset it from splitter"]);
    assert_mentions(&reset("dedupe").stderr, &["it has splitter, dedup"]);
    assert_eq!(reset("splitter").code, Some(0));
    once(&stream, apps, &[]);
    assert_eq!(texts(&stream.kafka.read(&stream.output)), ["1", "2", "1", "2"]);
}
