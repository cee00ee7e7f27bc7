//! The rules that need no script, and what becomes of a record.

use ferroflow_tests::{Record, ferroflow, texts};
use serde_json::{Value, json};

use super::Verdict::*;
use super::{RuleFile, assert_refused, judge};
use crate::support::{Stream, assert_mentions, dead_letter, lines};
use ferroflow_tests::gdelt::Gdelt;

const GATE: &str = "data-quality --value-threshold=12";

fn violations(stream: &str, record: &str) -> Value {
    serde_json::from_str::<Value>(&lines(stream, record)[0]).unwrap()["violations"].take()
}

#[test]
fn only_a_finite_value_below_the_threshold_is_valid() {
    let valid = ["11.999", "-5", "\"10.0\"", "\" 1e1 \"", "\"+3\"", "\"\\u0031\""];
    let invalid = [
        "12", "\"12.0\"", "13", "\"NaN\"", "\"-inf\"", "-1e999", "\"\"", "\"1,5\"", "null", "true",
        "[1]",
    ];
    for (values, verdict) in [(&valid[..], Valid), (&invalid, Invalid)] {
        let records = Vec::from_iter(values.iter().map(|value| format!(r#"{{"value":{value}}}"#)));
        assert_eq!(judge(GATE, &records).0, vec![verdict; values.len()]);
    }
}

#[test]
fn the_value_can_be_any_member_or_lie_deeper() {
    let record = r#"{"value":1,"a/b":13,"in":{"list":[1,{"c":"x"}],"text":"{\"c\":1}"}}"#;
    for (field, path, message) in [
        ("a/b", "/a~1b", "is not below 12"),
        ("/in/list/1/c", "/in/list/1/c", "is not a finite number"),
        ("/in/text/c", "/in/text/c", "is missing or null"),
    ] {
        assert_eq!(
            violations(&format!("{GATE} --value-field={field}"), record),
            json!([{"rule": "value-threshold", "path": path, "message": message}])
        );
    }
    assert_eq!(judge(&format!("{GATE} --value-field=/in/list/0"), &[record]).0, [Valid]);
}

#[test]
fn the_verdict_is_spliced_in_and_no_other_byte_changes() {
    let missing = r#"[{"rule":"value-threshold","path":"/value","message":"is missing or null"}]"#;
    let (inputs, outputs): (Vec<_>, Vec<_>) = [
        ("{}", r#"{"invalid":true,"violations":?}"#),
        (" {\n \"value\" : 1.10 }\n", " {\n \"value\" : 1.10 ,\"invalid\":false}\n"),
        (r#"{"invalid" : "no" , "value":1}"#, r#"{"invalid" : false , "value":1}"#),
        (r#"{"invalid":0,"invalid":{"a":1}}"#, r#"{"invalid":true,"invalid":true,"violations":?}"#),
        (
            r#"{"in":{"value":1,"invalid":0}}"#,
            r#"{"in":{"value":1,"invalid":0},"invalid":true,"violations":?}"#,
        ),
        (
            r#"{"violations":[1],"invalid":true,"value":1}"#,
            r#"{"violations":[],"invalid":false,"value":1}"#,
        ),
        (r#"{"violations":7,"value":1}"#, r#"{"violations":7,"value":1,"invalid":false}"#),
        (r#"{"violations":7}"#, r#"{"violations":?,"invalid":true}"#),
    ]
    .map(|(input, output)| (input, output.replace('?', missing)))
    .into_iter()
    .unzip();
    let stream = Stream::new(1);
    stream.produce(inputs.iter().map(|input| Record::new(input).keyed("k").at(7)));
    let _gate = stream.start("data-quality-processor", &["--value-threshold=12"]);
    let records = stream.kafka.wait_for(&stream.output, outputs.len());
    assert_eq!(texts(&records), outputs);
    assert!(
        records
            .iter()
            .all(|record| record.key.as_deref() == Some(b"k") && record.timestamp == Some(7))
    );
}

#[test]
fn a_records_own_violations_can_be_kept() {
    let output = lines(&format!("{GATE} --violations-field=faults"), r#"{"violations":7}"#);
    assert!(output[0].starts_with(r#"{"violations":7,"invalid":true,"faults":[{"#), "{output:?}");
}

#[test]
fn what_is_no_json_object_is_a_bad_record() {
    for input in ["[1]", "7", "text", r#"{"value":1"#] {
        dead_letter(&format!("{GATE} --on-invalid=drop"), input);
    }
}

#[test]
fn every_failed_rule_is_reported() {
    let schema = RuleFile::new(
        "\u{feff}{\"required\": [\"id\"],\r\n\"properties\": {\"at\": {\"format\": \"date\"},\r\n\
         \"list\": {\"items\": {\"$ref\": \"#/$defs/item\"}}},\r\n\
         \"$defs\": {\"item\": {\"anyOf\": [{\"type\": \"null\"}, {\"maximum\": 3}]}}}\r\n",
    );
    let gate = format!(
        "{} --value-threshold=12 --rules.small='payload.value < 5' --rules.text=payload.at \
         --rules.broken='payload.no.length() > 1' --rules.fine=true --warn=small",
        schema.as_schema()
    );
    let found = violations(&gate, r#"{"value":13,"at":"\"soon\"","list":[1,4]}"#);
    let found = found.as_array().unwrap();
    let summary =
        |it: &Value| format!("{} {} {}", it["rule"], it["path"], it["warning"]).replace('"', "");
    assert_eq!(
        Vec::from_iter(found.iter().map(summary)),
        [
            "value-threshold /value null",
            "schema  null",
            "schema /at null",
            "schema /list/1 null",
            "broken  null",
            "small  true",
            "text  null"
        ]
    );
    let messages = String::from_iter(found.iter().map(|it| it["message"].as_str().unwrap()));
    assert_mentions(
        &messages,
        &["missing properties 'id'", "not valid date", "fails: ", "neither"],
    );
}

#[test]
fn a_schemas_limits_are_kept() {
    let schema = RuleFile::new(r#"{"additionalProperties":{"items":{"pattern":"^a"}}}"#);
    let found =
        violations(&schema.as_schema(), &json!({"list": vec!["é".repeat(500); 500]}).to_string());
    assert_eq!(found.as_array().unwrap().len(), 100);
    assert!(found[0]["message"].as_str().unwrap().len() <= 300);
    let nested =
        |depth: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    let records = [nested(127), nested(128), r#"{"a":1e999}"#.into()];
    assert_eq!(judge(&schema.as_schema(), &records).0, [Valid, DeadLetter, DeadLetter]);
}

#[test]
fn a_schema_fetches_nothing() {
    let (feed, neighbour) = (Gdelt::serve(Vec::new()), RuleFile::new("{}"));
    for keyword in ["$ref", "$schema"] {
        for url in [feed.url.clone(), format!("file://{}", neighbour.path())] {
            let schema = RuleFile::new(json!({keyword: url}).to_string());
            assert_refused(&schema.as_schema(), &[&url, "no reference is fetched"]);
        }
    }
    assert!(feed.index().requests.is_empty());
}

#[test]
fn invalid_records_can_be_dropped_or_dead_lettered_and_warnings_pass() {
    let gate = format!("{GATE} --rules.even='payload.value % 2 == 0' --warn=even --on-invalid");
    let (input, warned) = (
        "{\"value\":14}\n{\"value\":1}\n",
        r#"{"value":1,"invalid":false,"violations":[{"rule":"even""#,
    );
    for (policy, code) in [("drop", 0), ("dead-letter", 1)] {
        let finished = ferroflow(&["run", &format!("{gate}={policy}")], input);
        assert_eq!((finished.code, finished.stdout.lines().count()), (Some(code), 1));
        assert!(finished.stdout.starts_with(warned), "{}", finished.stdout);
        assert_eq!(finished.stderr.contains("is not below 12\"}]\n  {\"value\":14}\n"), code == 1);
    }
}

#[test]
fn mistakes_are_found_at_start_up() {
    for (options, parts) in [
        ("", &["a rule is required", "--schema"][..]),
        ("--rules.a=true --rules.b=payload.(", &["data-quality.rules.b", "position"]),
        ("--rules.a=true --rule.positive=true", &["did you mean rules.NAME?"]),
        ("--rules=true", &["--rules.NAME=VALUE"]),
        ("--rules.schema=true", &["built-in"]),
        ("--rules.a=true --warn=b", &["\"b\"", "the rules are [\"a\"]"]),
        ("--rules.a=true --violations-field=invalid", &["violations-field"]),
        ("--schema=nowhere.json", &["nowhere.json", "No such file"]),
        ("--schema=/dev/zero", &["larger than 8 MB"]),
    ] {
        assert_refused(&format!("data-quality {options}"), parts);
    }
    for (schema, part) in [
        (&b"{\n\"type\": }"[..], "line 2"),
        (br#"{"type": "text"}"#, "/type"),
        (br#"{"pattern": "(?=a)"}"#, "look-around"),
        (b"\xff\xfe{\0}\0", "UTF-16"),
    ] {
        assert_refused(&RuleFile::new(schema).as_schema(), &[part]);
    }
}
