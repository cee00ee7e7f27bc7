//! Counters, dead letters and slow scripts, on a real broker with the default timeouts.

use std::ops::Range;

use ferroflow_tests::{Process, Record, eventually, python, texts};

use super::{QUICK_RETRIES, RuleFile};
use crate::support::{Stream, assert_mentions};

const EXACTLY_ONCE: &str = "--delivery=exactly-once";

fn numbered(numbers: Range<usize>) -> impl Iterator<Item = String> {
    numbers.map(|n| format!(r#"{{"n":{n}}}"#))
}

#[track_caller]
fn assert_passed_once_in_order(stream: &Stream, count: usize) {
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    let expected = numbered(0..count).map(|record| record.replace('}', r#","invalid":false}"#));
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, count)), Vec::from_iter(expected));
}

fn start(stream: &Stream, script: &RuleFile, options: &[&str]) -> Process {
    let (interpreter, file) =
        (format!("--interpreter={}", python()), format!("--python={}", script.path()));
    stream.start(
        "data-quality-processor",
        &[&[&*interpreter, &file, "--workers=2"], options].concat(),
    )
}

#[test]
fn each_rule_is_counted_and_dead_letters_tell_invalid_from_not_judged() {
    let (stream, script) =
        (Stream::new(1), RuleFile::script("print('VALID' if 6 / record['n'] > 2 else 'INVALID')"));
    stream.produce(numbered(0..5).map(Record::new));
    let rules = ["--rules.odd=payload.n % 2 == 1", "--rules.any=true", "--warn=odd"];
    let gate = start(
        &stream,
        &script,
        &[&rules[..], &["--on-invalid=dead-letter", QUICK_RETRIES]].concat(),
    );
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    assert_eq!(stream.kafka.read(&stream.output).len(), 2);
    let letters = stream.kafka.read(&stream.dead_letters());
    assert_eq!(texts(&letters), [r#"{"n":0}"#, r#"{"n":3}"#, r#"{"n":4}"#]);
    assert_mentions(letters[0].header_text("x-exception-fqcn"), &["RetriesExhausted"]);
    assert_mentions(letters[0].header_text("x-exception-message"), &["ZeroDivisionError"]);
    assert_mentions(letters[2].header_text("x-exception-message"), &["\"odd\"", "\"script\""]);

    let failures =
        |labels| gate.metric(&["ferroflow_rule_failures_total{", r#"step="data-quality""#, labels]);
    let rules = [r#"rule="odd",severity="warning""#, r#"rule="script",severity="error""#];
    assert_eq!(rules.map(failures), [2.0, 2.0]);
    assert_eq!(gate.metric(&["ferroflow_script_errors_total"]), 3.0);
    assert_mentions(&gate.get("/actuator/prometheus").1, &[r#"rule="any",severity="error"} 0"#]);
}

#[test]
fn a_slow_backlog_is_committed_as_it_goes_and_a_stop_repeats_nothing() {
    let script =
        RuleFile::script("os.path.exists(folder + '/hurry') or time.sleep(0.3)\nprint('VALID')");
    let stream = Stream::new(1);
    stream.produce(numbered(0..5000).map(Record::new));
    let (gate, committed) =
        (start(&stream, &script, &[]), stream.kafka.watch_group(&stream.name, &stream.input));
    eventually("some records are committed", || committed() >= 20);
    gate.stop();
    std::fs::write(script.beside("hurry"), "").unwrap();
    let _gate = start(&stream, &script, &[]);
    assert_passed_once_in_order(&stream, 5000);
}

/// The turn outlasts the transaction timeout, `max.poll.interval.ms` and the liveness limit.
#[test]
fn one_record_may_take_over_a_minute() {
    let (stream, script) = (Stream::new(1), RuleFile::script("time.sleep(7)\nprint('VALID')"));
    // The splitter's dead letter is written before the wait, in the same transaction.
    let array = format!("[{}]", Vec::from_iter(numbered(0..20)).join(","));
    stream.produce(["bad", &array].map(Record::new));
    let Stream { name, input, output, kafka } = &stream;
    let text =
        format!("{name} = :{input} > splitter | {} --workers=2 > :{output}", script.as_command());
    let app =
        Process::start("ferroflow", &["run", &text, &kafka.argument(), EXACTLY_ONCE, "--port=0"]);
    eventually("all are judged", || {
        assert_eq!(app.get("/actuator/health/liveness").0, 200);
        app.metric(&["ferroflow_outputs_total", "data-quality"]) > 0.0
    });
    assert_passed_once_in_order(&stream, 20);
    assert_eq!(texts(&kafka.read(&stream.dead_letters())), ["bad"]);
    assert_eq!(app.metric(&["ferroflow_recoveries_total"]), 0.0);
    assert_eq!(app.stop().stderr.matches("reading [").count(), 1);
}

#[test]
fn a_large_batch_that_turns_slow_is_given_up_for_small_ones() {
    let script = RuleFile::script(
        "while record['n'] >= 3000 and not os.path.exists(folder + '/mended'): time.sleep(0.1)\n\
         time.sleep(0.001)\nprint('VALID')",
    );
    let stream = Stream::new(1);
    stream.produce(numbered(0..3000).map(Record::new));
    let gate = start(&stream, &script, &["--script-timeout=1h"]);
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    // They arrive together.
    let writer = stream.kafka.writer(&[("linger.ms", "1000")]);
    numbered(3000..3100).for_each(|record| writer.send(&stream.input, &Record::new(record)));
    writer.flush();
    gate.wait_for_log("so fewer will be read at a time");
    std::fs::write(script.beside("mended"), "").unwrap();
    assert_passed_once_in_order(&stream, 3100);
}

#[test]
fn keyed_apps_on_both_sides_commit_with_a_script_between_them() {
    let (stream, script) = (Stream::new(1), RuleFile::script("print('VALID')"));
    stream.produce(numbered(0..500).chain(numbered(0..500)).map(Record::new));
    let Stream { name, input, output, kafka } = &stream;
    let dedup = "dedup --key-expression=payload";
    let text = format!(
        "{name} = :{input} > {dedup} | {} | again: {dedup} > :{output}",
        script.as_python()
    );
    let _app = Process::start("ferroflow", &["run", &text, &kafka.argument()]);
    assert_passed_once_in_order(&stream, 500);
}
