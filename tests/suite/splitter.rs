use ferroflow_tests::{Record, ferroflow};

use crate::support::{Stream, assert_mentions, dead_letter, lines};

fn by_path(path: &str) -> String {
    format!("splitter --expression=\"#jsonPath(payload,'{path}')\"")
}

#[test]
fn paths_have_jayways_meaning_and_give_the_inputs_own_bytes() {
    let odd = r#"{"z":1.10,"a":"\u00e9\/","n":12345678901234567890123}"#;
    for (path, input, outputs) in [
        ("$.tags", r#"{"tags":[1,[2,3],{"a":4}]}"#.into(), &["1", "[2,3]", r#"{"a":4}"#][..]),
        ("$.*", format!("[{odd},1e3]"), &[odd, "1e3"]),
        ("$.*", r#"{"b":1,"a":2}"#.into(), &["1", "2"]),
        ("$.tags", r#"{"tags":["a \"b\"","\u00e9"]}"#.into(), &[r#"a "b""#, "é"]),
        ("$.tags", r#"{"tags":{"a":1}}"#.into(), &[r#"{"a":1}"#]),
        ("$.tags", r#"{"tags":[]}"#.into(), &[]),
        ("$.tags", r#"{"tags":null}"#.into(), &[]),
        ("$.a[1].b[*]", r#"{"a":[0,{"b":[5,6]}]}"#.into(), &["5", "6"]),
        ("$..x", format!(r#"{{"a":{{"x":{odd}}},"b":[{{"x":2.50}}]}}"#), &[odd, "2.50"]),
        ("$[?(@.z > 1)]", format!(r#"[{{"z":1}},{odd}]"#), &[odd]),
    ] {
        assert_eq!(lines(&by_path(path), &input), outputs, "{path} on {input}");
    }
}

#[test]
fn with_no_option_it_splits_an_array_and_with_delimiters_text() {
    assert_eq!(lines("splitter", "[1, \"b\"]\n[]\n[3]"), ["1", "b", "3"]);
    assert_eq!(lines("splitter --delimiters=',;'", "a,,b; c;"), ["a", "b", " c"]);
    assert_eq!(lines(r"splitter --delimiters=\t", "cat\td"), ["cat", "d"]);
}

#[test]
fn nothing_of_a_bad_record_is_emitted() {
    for (stream, input) in [
        (by_path("$.tags"), r#"{"other":[1]}"#),
        (by_path("$.tags"), r#"{"tags":[1,2],"later":tru}"#),
        (by_path("$.tags"), r#"{"tags":[1,2]} trailing"#),
        (by_path("$.tags"), r#"{"tags":[1,null]}"#),
        (by_path("$..x"), r#"[{"x":1},{"y":01}]"#),
        ("splitter".into(), r#"[1,2,{"a":]"#),
        ("splitter".into(), r#"{"not":"an array"}"#),
        ("splitter".into(), &"[".repeat(100_000)),
    ] {
        assert_mentions(&dead_letter(&stream, input), &["splitter, line 1", input]);
    }
}

#[test]
fn a_second_split_stacks_the_first_ones_sequence() {
    let show = "log --expression=\"headers.sequenceNumber+'/'+headers.sequenceSize+' in '+headers.sequenceDetails[0][1]\"";
    let finished =
        ferroflow(&["run", &format!("a: splitter | b: splitter | {show}")], "[[1],[2,3]]");
    let logged =
        Vec::from_iter(finished.stdout.lines().map(|line| line.split_once(" : ").unwrap().1));
    assert_eq!(logged, ["1/1 in 1", "1/2 in 2", "2/2 in 2"], "{}", finished.stderr);
}

#[test]
fn outputs_keep_the_timestamp_and_headers_and_lose_the_key() {
    let stream = Stream::new(1);
    let types = r#"{"tenant":"java.lang.String"}"#;
    stream.produce([Record::new("[1,2]")
        .keyed("k")
        .at(1234)
        .with("tenant", "a")
        .with("spring_json_header_types", types)]);
    let _splitter = stream.start("splitter-processor", &[]);
    let outputs = stream.kafka.wait_for(&stream.output, 2);
    for (number, output) in ["1", "2"].into_iter().zip(&outputs) {
        assert_eq!((output.text(), &output.key, output.timestamp), (number, &None, Some(1234)));
        let headers = ["tenant", "sequenceNumber", "sequenceSize", "correlationId"]
            .map(|name| output.header_text(name));
        assert_eq!(headers, ["a", number, "2", outputs[0].header_text("correlationId")]);
        assert_mentions(
            output.header_text("spring_json_header_types"),
            &[&types[1..28], r#""correlationId":"java.util.UUID""#],
        );
    }
}
