use ferroflow_tests::{ferroflow, repository};
use serde_json::Value;

use crate::support::{assert_mentions, lines};

#[test]
fn a_replay_emits_each_file_as_an_array_and_ends() {
    let examples = format!("gdelt --replay={}", repository("examples/news").display());
    assert_eq!(lines(&examples, "").len(), 3);
    assert_eq!(lines(&format!("{examples} | splitter"), "").len(), 8);
    assert_eq!(lines(&format!("{examples} | splitter | dedup"), "").len(), 5);
    let titles = "titles: dedup --key-expression=payload.title --normalize=text";
    assert_eq!(lines(&format!("{examples} | splitter | dedup | {titles}"), "").len(), 4);
}

#[test]
fn a_replay_takes_bare_arrays_and_names_a_broken_file() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("a", "\u{feff}[\r\n1\r\n]\r\n"),
        ("b", "{}"),
        ("c", r#"{"articles":[2]}"#),
        ("d", "<html>"),
    ] {
        std::fs::write(folder.path().join(format!("{name}.json")), text).unwrap();
    }
    let finished = ferroflow(&["run", &format!("gdelt --replay={}", folder.path().display())], "");
    assert_eq!((finished.code, &*finished.stdout), (Some(1), "[1]\n[2]\n"));
    assert_mentions(&finished.stderr, &["d.json"]);
}

#[test]
fn what_the_api_fails_to_escape_costs_no_article() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (written, meant) in [
        (&br"o \ i"[..], r"o \ i"),
        (br"it\'s \u00e9 \user", r"it\'s é \user"),
        (br"last\", r"last\"),
        (b"a\tb\n\x01", "a\tb\n\x01"),
        (br#"a "quoted", \"fine\" word"#, r#"a "quoted", "fine" word"#),
        (b"\xff", "\u{fffd}"),
    ] {
        for (before, after) in [("", r#", "n": "1""#), (r#""n": "1", "#, "")] {
            let (head, tail) = (
                format!(r#"{{"articles": [ {{ {before}"title": ""#),
                format!(r#""{after} }}, {{ "title": "sound \\" }} ] }}"#),
            );
            std::fs::write(&file, [head.as_bytes(), written, tail.as_bytes()].concat()).unwrap();
            let articles =
                lines(&format!("gdelt --replay={} | splitter", file.path().display()), "");
            let title =
                |line: &String| serde_json::from_str::<Value>(line).unwrap()["title"].take();
            assert_eq!(Vec::from_iter(articles.iter().map(title)), [meant, r"sound \"]);
        }
    }
}
