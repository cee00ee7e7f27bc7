//! `ferroflow metadata`, and what Data Flow's own resolver makes of its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use ferroflow::catalog::PACKAGED;
use ferroflow_runtime::{STEP_GROUPS, STREAM_GROUPS, VERSION};
use ferroflow_tests::{ferroflow, repository};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::assert_mentions;

const REGENERATE: &str = "cargo run --bin ferroflow -- metadata --out metadata --reference docs";

#[track_caller]
fn export(options: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let out = format!("--out={}", folder.path().display());
    let finished = ferroflow(&[&["metadata", &out], options].concat(), "");
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    folder
}

fn files(folder: &Path, extensions: &[&str]) -> BTreeMap<String, Vec<u8>> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    names
        .map(|name| (name.to_str().unwrap().to_owned(), fs::read(folder.join(name)).unwrap()))
        .filter(|(name, _)| extensions.iter().any(|extension| name.ends_with(extension)))
        .collect()
}

#[test]
fn the_committed_copies_are_fresh() {
    let (pages, copy) = (files(&repository("docs"), &[".md"]), tempfile::tempdir().unwrap());
    pages.iter().for_each(|(name, text)| fs::write(copy.path().join(name), text).unwrap());
    let fresh = export(&["--reference", copy.path().to_str().unwrap()]);
    let text_files = |folder: &Path| files(folder, &[".json", ".properties"]);
    assert!(
        text_files(fresh.path()) == text_files(&repository("metadata"))
            && files(copy.path(), &[".md"]) == pages,
        "metadata/ or docs/ is stale; run `{REGENERATE}`"
    );
}

#[test]
fn jars_do_not_depend_on_the_time() {
    let first = files(export(&[]).path(), &[".jar"]);
    // A zip file's clock ticks every two seconds.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    assert!(first == files(export(&[]).path(), &[".jar"]));
    assert_eq!(first.len(), PACKAGED.len());
}

#[test]
fn the_import_file_pairs_each_name_with_its_image_and_a_jar_that_exists() {
    let folder = export(&[
        "--repository=images.test:5000/team/",
        "--tag=2.0-rc1",
        "--metadata-url=https://files.test/jars/",
    ]);
    let text = fs::read_to_string(folder.path().join("apps.properties")).unwrap();
    assert_mentions(
        &text,
        &["source.gdelt-article-feed-source=docker:images.test:5000/team/gdelt-source:2.0-rc1\n\
           source.gdelt-article-feed-source.metadata=\
           https://files.test/jars/gdelt-source-2.0-rc1-metadata.jar\n"],
    );
    let jars = Vec::from_iter(text.lines().filter_map(|line| line.split_once("/jars/")));
    assert_eq!(jars.len(), PACKAGED.iter().map(|app| app.names.len()).sum::<usize>());
    assert!(jars.iter().all(|(_, jar)| folder.path().join(jar).is_file()));
}

#[test]
fn what_the_import_would_drop_is_refused() {
    let url = "--metadata-url=https://files.test";
    for (options, reason) in [
        (&[url, "--tag=latest"][..], "last hyphen"),
        (&[url, "--tag=v1.2.0"], "last hyphen"),
        (&[url, "--tag=1.2.0-3"], "last hyphen"),
        (&["--metadata-url=https://files.test/?signature=hunter2"], "--metadata-url must be"),
        (&["--metadata-url=https://me:hunter2@files.test"], "no login"),
        (&["--metadata-url=files.test"], "--metadata-url must be"),
        (&["--tag=1\nsink.log=x"], "a tag is"),
        (&["--repository=https://images.test"], "HOST/PATH"),
    ] {
        let finished = ferroflow(&[&["metadata", "--out=out"], options].concat(), "");
        assert_ne!(finished.code, Some(0), "{options:?}");
        assert_mentions(&finished.stderr, &[reason]);
        assert!(!finished.stderr.contains("hunter2"));
    }
}

fn read_with_data_flow(folder: &Path) -> Value {
    let output = Command::new("mvn")
        .args(["--quiet", "--batch-mode", "compile", "exec:java"])
        .arg(format!("-Dexec.args='{}'", folder.display()))
        .current_dir(repository("tests/oracles/metadata"))
        .output()
        .expect("this test needs Maven");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    serde_json::from_slice(&fs::read(folder.join("seen.json")).unwrap()).unwrap()
}

/// Data Flow fails a deployment that uses a short name which two options have.
#[track_caller]
fn by_short_name(seen: &Value) -> BTreeMap<&str, &Value> {
    let options = seen["options"].as_array().unwrap();
    let named = BTreeMap::from_iter(options.iter().map(|it| (it["name"].as_str().unwrap(), it)));
    assert_eq!(named.len(), options.len(), "a short name is ambiguous in {seen}");
    named
}

#[test]
fn data_flow_finds_every_short_name_in_each_jar_and_each_label() {
    let seen = read_with_data_flow(export(&[]).path());
    for app in PACKAGED {
        let (binary, kind) = (app.binary(), app.shape.name());
        let jar = &seen[format!("{binary}-{VERSION}-metadata.jar")];
        let options = by_short_name(jar);
        assert_eq!(options, by_short_name(&seen[format!("{binary}.json")]), "{binary}");

        let found = BTreeSet::from_iter(
            options.iter().map(|(&name, it)| (name.to_owned(), it["id"].as_str().unwrap().into())),
        );
        let own = app.options.options().into_iter().map(|it| (it.short_name, it.id));
        let missing = Vec::from_iter(own.filter(|option| !found.contains(option)));
        assert!(missing.is_empty(), "{binary} lacks {missing:?}");
        let groups = [&[&app.options][..], &STEP_GROUPS, &STREAM_GROUPS].concat();
        for (name, id) in &found {
            let meant = groups.iter().find_map(|group| group.option_named(name));
            assert_eq!(meant.as_ref().map(|option| &option.id), Some(id), "{binary}");
        }
        assert_eq!(options["port"]["id"], "server.port");
        assert!(options.contains_key("delivery") && !options.contains_key("output-type"));
        assert_eq!(jar["ports"]["inbound"] == json!(["input"]), kind != "source", "{binary}");
        assert_eq!(jar["ports"]["outbound"] == json!(["output"]), kind != "sink", "{binary}");
    }

    for (binary, name, detail, expected) in [
        ("dedup-processor", "emit", "/defaultValue", json!("first")),
        ("dedup-processor", "emit", "/hints/valueHints/1/value", json!("close")),
        ("dedup-processor", "state-dir", "/id", json!("ferroflow.state-dir")),
        ("http-source", "cors.allow-credentials", "/defaultValue", json!(false)),
        ("http-source", "max-body-size", "/type", json!("java.lang.String")),
        ("log-sink", "expression", "/description", json!("What to log.")),
    ] {
        let options = by_short_name(&seen[format!("{binary}.json")]);
        assert_eq!(options[name].pointer(detail), Some(&expected), "{name}");
    }
}
