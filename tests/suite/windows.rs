//! `window-count` and `timestamp-expression`, with no broker.

use std::collections::BTreeMap;

use ferroflow_tests::{ferroflow, sorted};
use serde_json::Value;

use crate::support::{assert_mentions, dead_letter, lines};

const BY_FIELDS: &str = "--key-expression=payload.k --timestamp-expression=payload.t";

/// A key, and a time in seconds.
pub type Event = (u8, i64);
/// The count for each key, start and end.
pub type Table = BTreeMap<(u8, i64, i64), i64>;

pub fn payload((key, time): Event) -> String {
    format!(r#"{{"k":{key},"t":{time}}}"#)
}

fn input(events: &[Event]) -> String {
    events.iter().map(|event| payload(*event) + "\n").collect()
}

/// Applies results as an upserting sink would, and tells how many replaced a row.
pub fn upsert<'a>(table: &mut Table, results: impl Iterator<Item = &'a str>) -> usize {
    let replaces = |result: &&str| {
        let result: Value = serde_json::from_str(result).unwrap();
        let time = |name: &str| {
            result[name].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second()
        };
        let row = (result["key"].as_u64().unwrap() as u8, time("start"), time("end"));
        table.insert(row, result["count"].as_i64().unwrap()).is_some()
    };
    results.filter(replaces).count()
}

/// Events that trail the highest time before them by at most `disorder`.
pub fn events(seed: u64, count: usize, disorder: i64) -> Vec<Event> {
    let (mut random, mut front) = (fastrand::Rng::with_seed(seed), 1_700_000_000);
    let next = |_| {
        front += random.choice([0, 0, 1, 1, 2, 9]).unwrap();
        (random.u8(..3), front - random.i64(0..=disorder) * i64::from(random.bool()))
    };
    (0..count).map(next).collect()
}

pub fn batch_windows(events: &[Event], length: i64, slide: i64) -> Table {
    let mut table = Table::new();
    for &(key, time) in events {
        for start in (time - length + 1..=time).filter(|start| start % slide == 0) {
            *table.entry((key, start, start + length)).or_default() += 1;
        }
    }
    table
}

fn batch_sessions(events: &[Event], gap: i64) -> Table {
    let events = sorted(events.iter().copied());
    let sessions = events.chunk_by(|one, next| one.0 == next.0 && next.1 < one.1 + gap);
    let row = |session: &[Event]| {
        let ((key, first), (_, last)) = (session[0], session[session.len() - 1]);
        ((key, first, last + gap), session.len() as i64)
    };
    sessions.map(row).collect()
}

#[test]
fn after_any_prefix_the_table_is_that_of_a_batch_job() {
    const WATERMARK: i64 = 12;
    type Job = fn(&[Event]) -> Table;
    let kinds: [(&str, Job, &[&str]); 3] = [
        ("--window=10s", |events| batch_windows(events, 10, 10), &["append", "update"]),
        ("--window=10s --slide=4s", |events| batch_windows(events, 10, 4), &["append", "update"]),
        ("--session-gap=5s", |events| batch_sessions(events, 5), &["append"]),
    ];
    for (seed, (windows, batch, modes)) in (0..9).zip(kinds.iter().cycle()) {
        for mode in *modes {
            let stream = format!(
                "window-count {BY_FIELDS} {windows} --watermark={WATERMARK}s --output-mode={mode}"
            );
            let (events, state) = (events(seed, 400, WATERMARK), tempfile::tempdir().unwrap());
            let (mut random, mut table, mut read) =
                (fastrand::Rng::with_seed(seed), Table::new(), 0);
            while read < events.len() {
                let prefix =
                    &events[..events.len().min(read + random.choice([1, 2, 20, 100]).unwrap())];
                let finished = ferroflow(
                    &["run", &stream, "--state-dir", state.path().to_str().unwrap()],
                    input(&prefix[read..]),
                );
                assert_eq!(finished.code, Some(0), "{}", finished.stderr);
                let replaced = upsert(&mut table, finished.stdout.lines());
                let mut expected = batch(prefix);
                if *mode == "append" {
                    let watermark = prefix.iter().map(|event| event.1).max().unwrap() - WATERMARK;
                    expected.retain(|(_, _, end), _| *end <= watermark);
                    assert_eq!(replaced, 0);
                }
                assert_eq!(table, expected, "{stream}, seed {seed}, {} events", prefix.len());
                read = prefix.len();
            }
            let mut flushed = Table::new();
            upsert(&mut flushed, lines(&stream, input(&events)).iter().map(String::as_str));
            assert_eq!(flushed, batch(&events), "{stream}, seed {seed}, with no state");
        }
    }
}

#[test]
fn every_spelling_of_a_time_gives_the_same_window() {
    let stream = "window-count --window=1s --timestamp-expression=payload.t";
    let times = [
        "1570690800",
        "1570690800.25",
        "1570690800999",
        r#""1570690800000""#,
        r#""2019-10-10T07:00:00Z""#,
        r#""2019-10-10t09:00:00.5+02:00""#,
        r#""20191010T070000Z""#,
    ];
    assert_eq!(
        lines(stream, times.map(|time| format!("{{\"t\":{time}}}\n")).concat()),
        [r#"{"key":null,"start":"2019-10-10T07:00:00Z","end":"2019-10-10T07:00:01Z","count":7}"#]
    );
    for time in [
        "null",
        "true",
        "-1",
        "1570690800000000",
        "20191010070000",
        "[1]",
        r#""NaN""#,
        r#""2019-10-10""#,
        r#""2019-10-10T07:00:00""#,
        r#""1969-01-01T00:00:00Z""#,
    ] {
        for app in [stream, "dedup --key-expression=payload --timestamp-expression=payload.t"] {
            assert_mentions(
                &dead_letter(app, format!("{{\"t\":{time}}}")),
                &["no time by timestamp-expression"],
            );
        }
    }
}

#[test]
fn dedup_measures_its_gap_in_event_time() {
    let events = [(1, 100), (1, 110), (1, 121), (2, 121)];
    let passed = lines(&format!("dedup {BY_FIELDS} --inactivity-gap=10"), input(&events));
    assert_eq!(passed, [events[0], events[2], events[3]].map(payload));
}

#[test]
fn a_late_record_is_a_dead_letter_and_a_bad_one_moves_no_time() {
    let stream = format!("window-count {BY_FIELDS} --window=1m --watermark=10s");
    let finished =
        ferroflow(&["run", &stream], input(&[(1, 50)]) + "{}\n" + &input(&[(1, 40), (1, 39)]));
    assert_mentions(&finished.stdout, &[r#""count":2}"#]);
    assert_mentions(
        &finished.stderr,
        &["line 4: late: it trails its input partition by 11000 ms", "2 dead letter(s)"],
    );
}

#[test]
fn a_flushed_window_stays_closed_and_other_windows_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &str, events: &[Event]| {
        let stream = format!("window-count {BY_FIELDS} {options}");
        ferroflow(
            &["run", &stream, "--flush", "--state-dir", folder.path().to_str().unwrap()],
            input(events),
        )
    };
    assert_mentions(&run("--window=1m", &[(1, 10)]).stdout, &[r#""count":1}"#]);
    let second = run("--window=1m", &[(1, 20), (1, 60)]);
    assert_eq!(second.stdout.lines().count(), 1);
    assert_mentions(
        &second.stderr,
        &["line 1: late: its window, at 1970-01-01T00:00:20Z, has closed"],
    );
    assert_mentions(&run("--window=2m", &[]).stderr, &["window=60000ms", "window=120000ms"]);
}

#[test]
fn options_that_make_no_windows_are_refused() {
    for (options, complaint) in [
        ("", "give a `window`"),
        ("--slide=1m", "give a `window`"),
        ("--window=1m --session-gap=1m", "or else a `session-gap`"),
        ("--window=60", "give a unit, as in 60s"),
        ("--window=0s", "at least 1ms"),
        ("--window=1m --slide=2m", "count nowhere"),
        ("--window=1d --slide=1s", "at most 100 times"),
        ("--session-gap=1m --output-mode=update", "needs output-mode=append"),
    ] {
        assert_mentions(
            &ferroflow(&["check", &format!("window-count {options}")], "").stderr,
            &[complaint],
        );
    }
}
