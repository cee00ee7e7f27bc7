//! Runs Helm on the chart.

use std::io::Write;
use std::process::Command;

use crate::{Finished, Process, ferroflow, repository};

/// A program from `PATH`, or else from where `scripts/install-tools` puts it.
pub fn tool(name: &str) -> Command {
    let path = std::env::var("PATH").unwrap();
    let mut command = Command::new(name);
    command.env("PATH", format!("{path}:{}", repository("target/tools/bin").display()));
    command
}

/// Runs a program to its end.
pub fn run(command: &mut Command, stdin: &str) -> Finished {
    let mut process = Process::spawn(command);
    process.stdin().write_all(stdin.as_bytes()).unwrap();
    process.wait()
}

impl Finished {
    /// The standard output of what must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

/// Runs `helm ARGS CHART`, with values files of which the later win.
pub fn helm(args: &[&str], values: &[&str]) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    let mut command = tool("helm");
    command.args(args).arg(repository("charts/ferroflow"));
    for (index, text) in values.iter().enumerate() {
        let file = folder.path().join(format!("{index}.yaml"));
        std::fs::write(&file, text).unwrap();
        command.arg("--values").arg(file);
    }
    run(&mut command, "")
}

/// What `ferroflow values` prints.
#[track_caller]
pub fn values(args: &[&str]) -> String {
    ferroflow(&[&["values"], args].concat(), "").success()
}

/// The YAML examples of docs/helm.md. The page lays each one over its first.
pub fn documented_values() -> Vec<String> {
    let page = std::fs::read_to_string(repository("docs/helm.md")).unwrap();
    let blocks = page.split("```yaml\n").skip(1);
    let examples = Vec::from_iter(blocks.map(|rest| rest.split("```").next().unwrap().to_owned()));
    assert!(examples.len() > 1, "docs/helm.md has lost its examples");
    examples
}

/// Text that a shell, Helm, YAML or Kubernetes would alter, if any of them read it.
pub const AWKWARD_TEXT: &str =
    "say \"a\" 'b' $(SPRING_CLOUD_APPLICATION_GUID) $$ $ {{ .Values }} <no value> \\n #: é😀\t.";

/// `text` as an option's value in a stream.
pub fn dsl_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
