use std::process::Command;

use ferroflow_tests::{Finished, Process, binary};

use crate::support::assert_mentions;

/// Runs a stream on the output of a shell command, with so much memory and 10 seconds of CPU.
fn capped(megabytes: usize, feeder: &str, stream: &str) -> Finished {
    let kilobytes = megabytes << 10;
    let script = format!(r#"{feeder} | (ulimit -d {kilobytes}; ulimit -t 10; exec "$0" run "$1")"#);
    let mut command = Command::new("bash");
    // The allocator reserves a gigabyte at a time, which would count against the cap.
    command.env("MIMALLOC_ARENA_RESERVE", "32MiB").args(["-c", &script]);
    Process::spawn(command.arg(binary("ferroflow")).arg(stream)).wait()
}

fn capped_on(lines: &[&str], stream: &str) -> Finished {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n")).unwrap();
    capped(512, &format!("cat {}", file.path().display()), stream)
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_record_past_a_limit_is_a_dead_letter_and_one_within_it_passes() {
    let pieces = |count: usize| format!("[{}1]", "1,".repeat(count - 1));
    let number = |digits| format!("[{}]", "1".repeat(digits));
    let descend = "splitter --expression=#jsonPath(payload,'$..*')";
    let square = "transform --expression=payload.replace('a',payload)";
    for (stream, past, reason, within, outputs) in [
        ("splitter", nested(1001), "deep", nested(1000), 1),
        ("splitter", nested(5_000_000), "deep", nested(2), 1),
        (descend, nested(100), "64", nested(60), 59),
        ("splitter", number(1001), "number", number(1000), 1),
        ("splitter", pieces(1_000_000), "over 128 MB", pieces(300_000), 300_000),
        (square, "a".repeat(500_000), "16 MiB", "a".repeat(4000), 1),
    ] {
        let finished = capped_on(&[&past, &within], stream);
        let letter = finished.stderr.lines().next().unwrap_or_default();
        assert_mentions(letter, &["dead letter", "line 1", reason]);
        assert_eq!(
            (finished.code, finished.stdout.lines().count()),
            (Some(1), outputs),
            "{letter}"
        );
    }
}

#[test]
fn an_expression_past_a_limit_is_refused_at_start_up() {
    let around = |open: &str, close: &str| open.repeat(1000) + "@.a" + &close.repeat(1000);
    for (expression, reason) in [
        (format!("payload+'{}'", "a".repeat(10_000)), "10000"),
        (format!("#jsonPath(payload,'${}')", ".a".repeat(5000)), "10000"),
        (around("(", ")").replace("@.a", "payload"), "deep"),
        (format!("#jsonPath(payload,'$[?({})]')", around("(", ")")), "deep"),
    ] {
        let finished = capped_on(&["{}"], &format!("transform --expression={expression}"));
        assert_eq!((finished.code, &*finished.stdout), (Some(1), ""));
        assert_mentions(&finished.stderr, &["transform.expression", reason]);
    }
}

#[test]
fn a_line_without_end_is_refused_after_those_before_it() {
    let finished = capped(4096, "(echo first; cat /dev/zero)", "bridge");
    assert_eq!((finished.code, &*finished.stdout), (Some(1), "first\n"));
    assert_mentions(&finished.stderr, &["line 2", "at most 1 GB"]);
}
