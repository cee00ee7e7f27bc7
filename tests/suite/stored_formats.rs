//! What each released format version has stored still opens.
//!
//! `tests/stored/<version>` is never changed. For a new version, run these tests with
//! `WRITE_SAMPLES=<version>`, and keep the folder that they write.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferroflow_tests::gdelt::{Gdelt, HOUR, Newsroom};
use ferroflow_tests::{Kafka, Process, Record, ferroflow, repository, sorted};
use serde_json::{Value, json};

const NEW_YEAR: i64 = 1_767_225_600_000;

/// A stream, what it has read before and reads after, and what it then emits.
struct Case {
    name: &'static str,
    apps: String,
    inputs: [&'static str; 2],
    outputs: &'static [&'static str],
}

fn cases(feed: &Gdelt) -> [Case; 4] {
    let case =
        |name, apps: &str, inputs, outputs| Case { name, apps: apps.into(), inputs, outputs };
    [
        case(
            "marks",
            "dedup --key-expression=payload --inactivity-gap=never",
            ["a\nb\n", "a\nc\nb\n"],
            &["c"],
        ),
        case(
            "sessions",
            "dedup --key-expression=payload --emit=close --inactivity-gap=36500d | transform --expression=payload+headers.dedup_count",
            ["a\na\nb\n", "a\n"],
            &["a3", "b1"],
        ),
        case(
            "counts",
            "window-count --timestamp-expression=payload --window=1h | transform --expression=payload.count",
            ["3600\n3601\n", "3602\n"],
            &["3"],
        ),
        case(
            "cursor",
            &format!(
                "gdelt --query=news --url={} --request-interval=1ms --start=2026-01-01 --end=2026-01-02",
                feed.url
            ),
            ["", ""],
            &[],
        ),
    ]
}

fn feed() -> Gdelt {
    Gdelt::serve(Newsroom::new(1).batch(NEW_YEAR + HOUR, 3))
}

impl Case {
    fn run(&self, home: &str, input: &str, flush: bool) -> Vec<String> {
        let (name, flush) = (format!("--name={}", self.name), format!("--flush={flush}"));
        let printed = ferroflow(&["run", &self.apps, &name, &flush, home], input).success();
        sorted(printed.lines().map(String::from))
    }

    fn topic(&self, kind: &str) -> String {
        format!("{}.{}-{kind}", self.name, self.apps.split(' ').next().unwrap())
    }

    fn state_topic(&self) -> String {
        self.topic(if self.name == "cursor" { "cursor" } else { "changelog" })
    }
}

/// Each version's folder, after `write` has filled that of a new one.
fn versions(write: impl FnOnce(&Path)) -> Vec<PathBuf> {
    let root = repository("tests/stored");
    if let Ok(version) = std::env::var("WRITE_SAMPLES") {
        std::fs::create_dir_all(root.join(&version)).unwrap();
        write(&root.join(version));
    }
    let folders = Vec::from_iter(std::fs::read_dir(root).unwrap().map(|it| it.unwrap().path()));
    assert!(!folders.is_empty());
    folders
}

#[test]
fn state_directories_open() {
    let feed = feed();
    let tar = |flags: &str, version: &Path, folder: &Path| {
        let mut tar = Command::new("tar");
        tar.arg(flags).arg(version.join("state-dir.tar.gz")).arg("-C").arg(folder).arg(".");
        Process::spawn(&mut tar).wait().success();
    };
    let home = |folder: &tempfile::TempDir| format!("--state-dir={}", folder.path().display());
    for version in versions(|version| {
        let folder = tempfile::tempdir().unwrap();
        cases(&feed).iter().for_each(|case| drop(case.run(&home(&folder), case.inputs[0], false)));
        tar("-czSf", version, folder.path());
    }) {
        let (folder, empty) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        tar("-xzf", &version, folder.path());
        for case in cases(&feed) {
            assert_eq!(case.run(&home(&folder), case.inputs[1], true), case.outputs);
            assert_ne!(case.run(&home(&empty), case.inputs[1], true), case.outputs);
        }
    }
}

#[test]
fn changelogs_cursors_and_shuffles_open() {
    let (kafka, feed) = (Kafka::private("stored", &[]), feed());
    let (cases, brokers) = (cases(&feed), kafka.argument());
    for version in versions(|version| write_topics(&kafka, &cases, version)) {
        let text = std::fs::read(version.join("topics.json")).unwrap();
        let topics: BTreeMap<String, Vec<[Option<String>; 2]>> =
            serde_json::from_slice(&text).unwrap();
        let load = |topic: &str, settings| {
            let decode =
                |text: &Option<String>| Some(BASE64_STANDARD.decode(text.as_ref()?).unwrap());
            let record = |[key, value]: &[_; 2]| Record {
                key: decode(key),
                value: decode(value),
                ..Record::default()
            };
            kafka.create(topic, 1, settings);
            kafka.produce(topic, topics[topic].iter().map(record));
        };
        for case in &cases {
            kafka.delete(case.name);
            load(&case.state_topic(), &[("cleanup.policy", "compact")]);
            assert_eq!(case.run(&brokers, case.inputs[1], true), case.outputs);
        }
        kafka.delete(cases[0].name);
        load(&cases[0].topic("shuffle"), &[("retention.ms", "-1")]);
        assert_eq!(cases[0].run(&brokers, "", true), ["a", "b"]);
    }
}

fn write_topics(kafka: &Kafka, cases: &[Case], version: &Path) {
    let mut topics = json!({});
    let mut keep = |topic: String| {
        let encode = |bytes: Option<Vec<u8>>| bytes.map(|bytes| BASE64_STANDARD.encode(bytes));
        let records = kafka.read(&topic).into_iter();
        topics[topic] =
            Value::from_iter(records.map(|it| json!([encode(it.key), encode(it.value)])));
    };
    // A shuffle is emptied when its run ends.
    let (first, name) = (&cases[0], format!("--name={}", cases[0].name));
    let mut running = Process::start("ferroflow", &["run", &first.apps, &name, &kafka.argument()]);
    let mut stdin = running.stdin();
    stdin.write_all(first.inputs[0].as_bytes()).unwrap();
    ferroflow_tests::eventually("both have passed", || running.stdout() == first.inputs[0]);
    keep(first.topic("shuffle"));
    running.stop();
    for case in cases {
        case.run(&kafka.argument(), case.inputs[0], false);
        keep(case.state_topic());
    }
    std::fs::write(version.join("topics.json"), format!("{topics:#}\n")).unwrap();
}
