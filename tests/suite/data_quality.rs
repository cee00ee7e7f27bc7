use ferroflow_tests::Record;

use crate::support::{Stream, dead_letter, lines, texts};

const GATE: &str = "data-quality --value-threshold=12";

#[test]
fn only_a_finite_value_below_the_threshold_is_valid() {
    let valid = ["11.999", "-5", "\"10.0\"", "\" 1e1 \"", "\"+3\"", "\"\\u0031\""];
    let invalid = [
        "12", "\"12.0\"", "13", "\"NaN\"", "\"-inf\"", "-1e999", "\"\"", "\"1,5\"", "null", "true",
        "[1]",
    ];
    let cases =
        || valid.map(|value| (value, false)).into_iter().chain(invalid.map(|value| (value, true)));
    let input: String = cases().map(|(value, _)| format!("{{\"value\":{value}}}\n")).collect();
    let expected = Vec::from_iter(
        cases().map(|(value, mark)| format!(r#"{{"value":{value},"invalid":{mark}}}"#)),
    );
    assert_eq!(lines(GATE, input), expected);
}

#[test]
fn the_mark_is_spliced_in_and_no_other_byte_changes() {
    let (inputs, outputs): (Vec<_>, Vec<_>) = [
        ("{}", r#"{"invalid":true}"#),
        (" {\n \"value\" : 1.10 }\n", " {\n \"value\" : 1.10 ,\"invalid\":false}\n"),
        (r#"{"invalid" : "no" , "value":1}"#, r#"{"invalid" : false , "value":1}"#),
        (r#"{"invalid":0,"invalid":{"a":1}}"#, r#"{"invalid":true,"invalid":true}"#),
        (r#"{"in":{"value":1,"invalid":0}}"#, r#"{"in":{"value":1,"invalid":0},"invalid":true}"#),
    ]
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
fn what_is_no_json_object_is_a_bad_record() {
    for input in ["[1]", "7", "text", r#"{"value":1"#] {
        dead_letter(GATE, input);
    }
}
