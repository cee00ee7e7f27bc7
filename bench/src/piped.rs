//! `ferroflow run` from a file to a file: against `jq`, and for what the other parts leave out.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use ferroflow_tests::binary;

use crate::report::{Report, Sample, Target};
use crate::workload::Workload;

const SCHEMA: &str = r#"{"type":"object","required":["url","title"],"properties":{"n":{"type":"integer","minimum":0},"url":{"type":"string","pattern":"^https://"}}}"#;

/// Each stream, whether it reads arrays, and the percentage of articles that give a line.
const STREAMS: [(&str, bool, usize); 16] = [
    ("splitter", true, 100),
    ("splitter --expression=\"#jsonPath(payload,'$[?(@.c == 0)]')\"", true, 90),
    ("splitter --expression=\"#jsonPath(payload,'$..url')\"", true, 100),
    ("filter --expression='payload.c == 0 && payload.n % 2 < 2'", false, 90),
    ("filter --expression=\"payload.url matches 'https://.*/[0-9]+'\"", false, 100),
    ("filter --expression=\"payload.contains('news')\"", false, 100),
    ("transform --expression=payload.toUpperCase()", false, 100),
    ("transform --expression=\"payload.title.split(' ')[0] + payload.n\"", false, 100),
    ("transform --expression={link:payload.url,words:{payload.title}}", false, 100),
    ("data-quality --schema=schema.json", false, 100),
    ("dedup --normalize=url", false, 90),
    ("dedup --key-expression=payload.title+payload.url --normalize=text", false, 100),
    ("dedup --max-memory=1MB", false, 90),
    ("dedup --emit=close --inactivity-gap=1h --max-memory=8MB", false, 90),
    (
        "window-count --key-expression=payload.url --timestamp-expression=payload.seendate --window=1h",
        false,
        90,
    ),
    // An object is no array, so each is a dead letter.
    ("splitter", false, 0),
];

pub fn against_jq(records: usize, report: &mut Report) {
    let folder = tempfile::tempdir().unwrap();
    let arrays = write_input(folder.path(), Workload::USUAL, true, records);
    let programs = [("jq".into(), ["-c", ".[]"]), (binary("ferroflow"), ["run", "splitter"])];
    let [(theirs, expected), (own, written)] = programs.map(|(program, arguments)| {
        let time = seconds(Command::new(program).args(arguments), folder.path(), arrays);
        (time.median(), std::fs::read(folder.path().join("output")).unwrap())
    });
    assert!(expected == written && !written.is_empty(), "the two split differently");
    report.judge(
        "`ferroflow run` splitting a file against `jq -c`",
        theirs / own,
        Target::AtLeast(10.0),
        "×",
    );
}

/// Each stream on articles of the usual size, and on a tenth as many of ten times that.
pub fn survey(records: usize, report: &mut Report) {
    let folders = [(500, records), (5000, records / 10)].map(|(record_size, records)| {
        let (folder, workload) =
            (tempfile::tempdir().unwrap(), Workload { record_size, ..Workload::USUAL });
        std::fs::write(folder.path().join("schema.json"), SCHEMA).unwrap();
        let inputs = [false, true]
            .map(|has_arrays| write_input(folder.path(), workload, has_arrays, records));
        (folder, inputs, records)
    });
    for (stream, has_arrays, percent) in STREAMS {
        let [usual, large] = folders.each_ref().map(|(folder, inputs, records)| {
            let mut command = Command::new(binary("ferroflow"));
            let time = seconds(
                command.args(["run", stream]),
                folder.path(),
                inputs[usize::from(has_arrays)],
            );
            let lines = |name| {
                BufReader::new(File::open(folder.path().join(name)).unwrap()).lines().count()
            };
            assert_eq!(lines("output"), records * percent / 100, "{stream}");
            assert_eq!(lines("errors") > *records, percent == 0, "{stream}");
            time.median() * 1e6 / *records as f64
        });
        let note = if percent == 0 { ", all dead letters" } else { "" };
        report.row(
            "`ferroflow run`, CPU µs for each article | 500 bytes | 5,000 bytes",
            format!("`{stream}`{note} | {usual:.1} | {large:.0}"),
        );
    }
}

fn write_input(
    folder: &Path,
    workload: Workload,
    has_arrays: bool,
    records: usize,
) -> &'static str {
    let (name, step) =
        if has_arrays { ("arrays", workload.array_length()) } else { ("articles", 1) };
    let mut file = BufWriter::new(File::create(folder.join(name)).unwrap());
    for n in (0..records).step_by(step) {
        writeln!(file, "{}", if has_arrays { workload.array(n) } else { workload.article(n) })
            .unwrap();
    }
    file.flush().unwrap();
    name
}

/// The CPU time of three runs, between files of `folder`.
fn seconds(command: &mut Command, folder: &Path, input: &str) -> Sample {
    let run = |_| {
        let before = cpu_of_children();
        let create = |name| File::create(folder.join(name)).unwrap();
        command.current_dir(folder).stdin(File::open(folder.join(input)).unwrap());
        command.stdout(create("output")).stderr(create("errors")).status().unwrap();
        cpu_of_children() - before
    };
    (0..3).map(run).collect()
}

fn cpu_of_children() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    let ticks: f64 = fields.skip(13).take(2).map(|field| field.parse::<f64>().unwrap()).sum();
    ticks / rustix::param::clock_ticks_per_second() as f64
}
