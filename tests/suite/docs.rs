//! The manual's commands run as they are written, and its links lead somewhere.

use std::path::PathBuf;
use std::process::Command;

use ferroflow_tests::gdelt::{Gdelt, Newsroom};
use ferroflow_tests::{Kafka, Process, Record, binary, ferroflow, repository, texts};
use regex::Regex;

use crate::data_flow::stand_in::StandIn;
use crate::gdelt::batch_ago;
use crate::support::{Stream, assert_mentions};

/// A command that holds one of these needs what is not here, or is a test command itself.
const NOT_RUN: [&str; 7] = [
    "docker ",
    "kubectl ",
    "curl ",
    "python2 ",
    "scripts/images",
    "scripts/test",
    "cargo install ",
];
/// Cargo has built the binaries already, and Helm has no cluster.
const SHIMS: &str =
    r#"cargo() { "$3" "${@:5}"; }; helm() { command helm template "${@:2}" > /dev/null; }"#;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain([repository("README.md"), repository("CHANGELOG.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn the_commands_run_and_print_what_is_shown() {
    let (kafka, data_flow) = (Kafka::private("docs", &[]), StandIn::start());
    let feed = Gdelt::serve(Newsroom::new(1).batch(batch_ago(3), 5));
    let folders = [binary("ferroflow").with_file_name(""), repository("target/tools/bin")]
        .map(|it| it.display().to_string());
    let block = Regex::new(r"(?s)```sh\n(.*?)```\n(?:\n```json\n(.*?)```)?").unwrap();
    let mut count = 0;
    for (path, page) in pages() {
        for shown in block.captures_iter(&page) {
            let script = shown[1]
                .replace("\\\n", "")
                .replace("BROKERS", &kafka.address)
                .replace("$(scripts/kafka start)", &kafka.address)
                .replace("http://localhost:9393", &data_flow.url)
                .replace("REGISTRY", "registry.example");
            let is_run = |line: &&str| !NOT_RUN.iter().any(|words| line.contains(words));
            let script = Vec::from_iter(script.lines().filter(is_run)).join("\n");
            let copy = r#"cp -r "$0"/{charts,docs,examples} ."#;
            let mut shell = Command::new("bash");
            shell.args(["-euc", &format!("{copy}; {SHIMS}\n{script}")]).arg(repository(""));
            shell.env("PATH", format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap()));
            // The proxy is the mock too, so that no mistake here can reach the real service.
            shell.envs([("GDELT_URL", &feed.url), ("https_proxy", &feed.url)]);
            shell.envs([("GDELT_REQUEST_INTERVAL", "1ms"), ("FERROFLOW_TRIGGER", "once")]);
            let finished = Process::spawn(&mut shell).wait();
            assert_eq!(finished.code, Some(0), "{path:?}:\n{script}\n{}", finished.stderr);
            assert!(
                shown.get(2).is_none_or(|output| output.as_str() == finished.stdout),
                "{script}"
            );
            count += script.matches("ferroflow ").count();
        }
    }
    assert!(count >= 15 && !feed.index().requests.is_empty(), "only {count} commands were found");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for (path, page) in pages() {
        for link in link.captures_iter(&page) {
            let target =
                if link[1].is_empty() { path.clone() } else { path.with_file_name(&link[1]) };
            assert!(target.exists(), "{path:?}: {}", &link[0]);
            let Some(anchor) = link.get(2) else { continue };
            let text = std::fs::read_to_string(target).unwrap().to_lowercase();
            let mut anchors =
                text.lines().filter_map(|line| line.split_once("# ")).map(|(_, title)| {
                    title.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
                });
            assert!(anchors.any(|own| own == anchor.as_str()), "{path:?}: {}", &link[0]);
        }
    }
}

#[test]
fn the_first_command_logs_five_articles() {
    let stream = format!(
        "gdelt --replay={} | splitter | dedup | log",
        repository("examples/news").display()
    );
    assert_eq!(ferroflow(&["run", &stream], "").success().lines().count(), 5);
}

#[test]
fn the_example_app_is_short_and_gets_the_rest_for_free() {
    let read = |path| std::fs::read_to_string(repository(path)).unwrap();
    let source = read("examples/redact/src/main.rs");
    assert!(source.lines().count() < 40 && read("docs/own-app.md").contains(&source));
    let metadata = Process::start("redact-processor", &["--metadata"]).wait().success();
    assert_mentions(&metadata, &["redact.pattern", "What stands in its place."]);

    let stream = Stream::new(1);
    stream.produce([Record::default(), Record::new("card 1234, pin 99")]);
    let app = stream.start("redact-processor", &["--redact.pattern=[0-9]{4}", "--mask=#"]);
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 1)), ["card #, pin 99"]);
    assert_eq!(stream.kafka.wait_for(&stream.dead_letters(), 1).len(), 1);
    assert_eq!(app.metric(&["ferroflow_records_total", "step=\"redact\""]), 2.0);
}
