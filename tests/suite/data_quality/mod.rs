mod examples;
mod faults;
mod on_kafka;
mod rules;
mod scripts;

use ferroflow_tests::helm::dsl_quoted;
use ferroflow_tests::{ferroflow, python};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::assert_mentions;

const QUICK_RETRIES: &str =
    "--spring.cloud.stream.bindings.input.consumer.back-off-initial-interval=1";

/// A schema or a script, in a folder of its own.
struct RuleFile {
    folder: TempDir,
}

impl RuleFile {
    fn new(content: impl AsRef<[u8]>) -> Self {
        let file = Self { folder: tempfile::tempdir().unwrap() };
        std::fs::write(file.path(), content).unwrap();
        file
    }

    /// A script that finds the record in `record`, and its own folder in `folder`.
    fn script(body: &str) -> Self {
        Self::new(format!("{PRELUDE}record = json.loads(os.environ['RECORD'])\n{body}"))
    }

    fn path(&self) -> String {
        self.beside("rule")
    }

    fn beside(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn as_schema(&self) -> String {
        format!("data-quality --schema={}", dsl_quoted(&self.path()))
    }

    fn as_python(&self) -> String {
        let [interpreter, file] = [python(), &self.path()].map(dsl_quoted);
        format!("data-quality --value-threshold=12 --interpreter={interpreter} --python={file}")
    }

    fn as_command(&self) -> String {
        let command = dsl_quoted(&format!("{:?} {:?}", python(), self.path()));
        format!("data-quality --value-threshold=12 --command={command}")
    }
}

const PRELUDE: &str = "import json, os, sys, time\nfolder = os.path.dirname(__file__)\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Valid,
    Invalid,
    DeadLetter,
}

/// What a gate makes of each record, and its standard error. Each record must come out once, with
/// its own bytes and in its order, or else be a dead letter.
#[track_caller]
fn judge(stream: &str, records: &[impl AsRef<str>]) -> (Vec<Verdict>, String) {
    let records = Vec::from_iter(records.iter().map(AsRef::as_ref));
    let finished = ferroflow(&["run", stream, QUICK_RETRIES], records.join("\n"));
    let mut outputs = finished.stdout.lines();
    let mut verdicts = Vec::new();
    for (line, record) in (1..).zip(records) {
        if finished.stderr.contains(&format!("dead letter from data-quality, line {line}:")) {
            verdicts.push(Verdict::DeadLetter);
            continue;
        }
        let output =
            outputs.next().unwrap_or_else(|| panic!("{record} is lost: {}", finished.stderr));
        let added = output.strip_prefix(record.strip_suffix('}').unwrap());
        let added = added.unwrap_or_else(|| panic!("{output} came in place of {record}"));
        let added: Value =
            serde_json::from_str(&format!("{{{}", added.trim_start_matches(','))).unwrap();
        verdicts.push(if added["invalid"].as_bool().unwrap() {
            Verdict::Invalid
        } else {
            Verdict::Valid
        });
    }
    assert_eq!(outputs.next(), None);
    assert_eq!(
        finished.code,
        Some(verdicts.contains(&Verdict::DeadLetter).into()),
        "{}",
        finished.stderr
    );
    (verdicts, finished.stderr)
}

#[track_caller]
fn assert_refused(stream: &str, parts: &[&str]) {
    let refused = ferroflow(&["check", stream], "");
    assert_eq!(refused.code, Some(1), "{stream}");
    assert_mentions(&refused.stderr, parts);
}
