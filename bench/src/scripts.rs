//! One Python rule, in each of the ways that `data-quality` can run it.

use std::time::Instant;

use ferroflow_tests::helm::dsl_quoted;
use ferroflow_tests::{ferroflow, python, repository};

use crate::report::{Report, Sample, Target};
use crate::workload::Workload;

const ROUNDS: usize = 3;

pub fn compare(report: &mut Report) {
    let file = |name| repository("examples/data-quality").join(name).display().to_string();
    let (script, function) = (file("check_reading.py"), file("validate_reading.py"));
    let interpreter = python();
    let command = format!("--command={}", dsl_quoted(&format!("{interpreter:?} {script:?}")));
    let resident =
        |file| format!("--interpreter={} --python={}", dsl_quoted(interpreter), dsl_quoted(file));
    let mut measure = |name: &str, options: &str, records: usize| {
        let rates = Sample::from_iter((0..ROUNDS).map(|_| records_per_second(options, records)));
        report.row(
            "Python rule | Records | Records a second",
            format!("{name} | {records} | {rates}"),
        );
        rates.median()
    };
    let per_record = measure("`--command`, an interpreter for each record", &command, 600);
    let unchanged = measure("`--python`, the same script", &resident(&script), 150_000);
    let called = measure("`--python`, `validate(record)`", &resident(&function), 600_000);
    for (what, rate, target) in
        [("the same script", unchanged, 200.0), ("`validate`", called, 1000.0)]
    {
        let what = format!("data-quality: {what} under `--python`, against `--command`");
        report.judge(&what, rate / per_record, Target::AtLeast(target), "×");
    }
}

/// By the wall clock, from standard input to standard output, with start-up.
fn records_per_second(options: &str, records: usize) -> f64 {
    let input = String::from_iter((0..records).map(|n| format!("{{{}}}\n", members(n))));
    let stream = format!("data-quality --value-threshold=12 {options}");
    let began = Instant::now();
    let output = ferroflow(&["run", &stream], input).success();
    let rate = records as f64 / began.elapsed().as_secs_f64();

    let is_right = |(n, line): (usize, &str)| {
        line.starts_with(&format!(r#"{{{},"invalid":{}"#, members(n), Workload::value(n) >= 12.0))
    };
    assert!(
        output.lines().count() == records && output.lines().enumerate().all(is_right),
        "wrong answer"
    );
    rate
}

/// Those of a sensor's reading.
fn members(n: usize) -> String {
    format!(
        r#""tagId":"d{n}","tagType":0,"timestamp":1528927600678,"value":"{:.1}","quality":3,"datatype":"String","additionalProperties":{{}}"#,
        Workload::value(n)
    )
}
