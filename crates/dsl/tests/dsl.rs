use ferroflow_dsl::{Argument, Role, Stream, parse, point_at};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// A stream in the form of the recorded cases.
fn as_recorded(stream: &Stream) -> Value {
    let args = |options: &[Argument]| -> Value {
        options.iter().map(|option| json!([option.name, option.value])).collect()
    };
    let apps = stream.apps.iter().map(|app| {
        let role = match app.role {
            Role::Source => "source",
            Role::Processor => "processor",
            Role::Sink => "sink",
            Role::Unbound => "app",
        };
        json!({"name": app.name, "label": app.label, "type": role, "args": args(&app.options)})
    });
    json!({
        "name": stream.name,
        "source": stream.source.as_ref().map(|source| &source.name),
        "source_args": args(stream.source.as_ref().map_or(&[], |source| &source.options)),
        "apps": apps.collect::<Value>(),
        "sink": stream.sink.as_ref().map(|sink| &sink.name),
    })
}

#[test]
fn every_recorded_definition_parses_or_fails_as_in_data_flow() {
    let cases: Vec<_> = include_str!("../../../tests/cases/dsl-cases.jsonl").lines().collect();
    assert!(cases.len() >= 80);
    for line in cases {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = case["dsl"].as_str().unwrap();
        match parse(text, case["stream_name"].as_str()) {
            Ok(stream) => assert_eq!(as_recorded(&stream), case["ok"], "{text}"),
            Err(error) => {
                let found = json!([error.code, text[..error.position].encode_utf16().count()]);
                assert_eq!(found, json!([case["error"]["code"], case["error"]["pos"]]), "{text}");
            }
        }
    }
}

#[test]
fn definitions_that_crash_data_flow_get_an_answer() {
    let table = [
        (":in>log", Ok(())),
        ("a > :b.", Err((112, 7))),
        (":a.> b", Err((171, 3))),
        (":*--group=g > b", Err((119, 2))),
        ("a --k='", Err((107, 6))),
    ];
    for (text, expected) in table {
        let outcome = parse(text, None).map(drop).map_err(|error| (error.code, error.position));
        assert_eq!(outcome, expected, "{text}");
    }
}

#[test]
fn positions_are_byte_offsets() {
    let text = ":in --group=é > x: app --k=气 > :out";
    let stream = parse(text, None).unwrap();
    let (source, app) = (stream.source.unwrap(), &stream.apps[0]);
    assert_eq!(
        [source.position, app.position, app.options[0].position, stream.sink.unwrap().position],
        ["in", "app", "--k", "out"].map(|piece| text.find(piece).unwrap())
    );
}

#[test]
fn an_error_gives_the_likely_fix() {
    let table = [
        ("gdelt --query=sea level | log", "quote a value that holds a blank"),
        ("filter --expression=payload>7 | log", "if the > is part of a value, quote the value"),
        (":topic | log", "joined with > and not |"),
        ("http | log\n", "remove the line break"),
        ("http | dedup | dedup", "two apps go by \"dedup\": give one a label"),
        ("http |", "the definition ends where an app's name should come"),
    ];
    for (text, expected) in table {
        let error = parse(text, None).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn the_caret_stands_under_the_place() {
    let table = [
        ("a | !", "a | !", 4),
        ("a --q=气候 !", "a --q=气候 !", 11),
        ("a --q=e\u{301} !", "a --q=e\u{301} !", 8),
        ("a\t\x1b!", "a  !", 3),
        ("a --q='1\r\n2' ! b\r\nc", "2' ! b", 3),
        (
            "a --password='x é' ! --url=http://me:x@h",
            "a --password=****** ! --url=*************",
            20,
        ),
        ("a --token= xyz !", "a --token=**** !", 15),
        ("s = a --token=!'x | b", "s = a --token=*******", 14),
        ("a --token='x ! b", "a --token=******", 13),
    ];
    for (text, line, column) in table {
        let expected = format!("{line}\n{}^", " ".repeat(column));
        assert_eq!(point_at(text, text.find('!').unwrap()), expected);
    }
    assert_eq!(point_at("a |", 3), "a |\n   ^");
    assert_eq!(point_at("a\n| b", 1), "a\n ^");

    let long = format!("{}!{}", "a".repeat(500), "b".repeat(500));
    let expected = format!("...{}!{}...\n{}^", "a".repeat(70), "b".repeat(29), " ".repeat(73));
    assert_eq!(point_at(&long, 500), expected);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn any_text_is_parsed_or_refused_at_a_place_in_it(
        text in "(a|b| | --k=| --token=| \\| | > |--|[-=|>:.*;'\"\\\\\n\0é😀]){0,12}",
        anywhere in 0..64_usize,
    ) {
        match parse(&text, None) {
            Ok(stream) => prop_assert!(!stream.apps.is_empty()),
            Err(error) => prop_assert!(text.is_char_boundary(error.position)),
        }
        prop_assert_eq!(point_at(&text, anywhere).matches('\n').count(), 1);
    }

    #[test]
    fn single_quotes_carry_any_value(value in "[a '\"|>;=\\\\\né-]{0,10}") {
        let stream = parse(&format!("a --k='{}' | b", value.replace('\'', "''")), None)?;
        prop_assert_eq!(&stream.apps[0].options[0].value, &value);
    }
}
