mod support;

use ferroflow_expression::{Value, json};
use proptest::prelude::*;
use serde_json::value::RawValue;

fn text(value: &Value<'_>) -> String {
    String::from_utf8(value.to_payload().unwrap_or(b"<null>".into()).into()).unwrap()
}

#[test]
fn faults_are_named_and_placed() {
    let long_number = format!("[{}]", "1".repeat(1001));
    let deep = "[".repeat(1_000_000);
    for (bytes, fault) in [
        (&b""[..], "0: the text ends too soon"),
        (b"[1,]", "3: expected a value"),
        (b"[1 2]", "3: expected ',' or ']'"),
        (b"[01]", "2: expected ',' or ']'"),
        (b"[1.]", "3: expected a digit"),
        (b"[1}", "2: expected ',' or ']'"),
        (b"[NaN]", "1: expected a value"),
        (b"[{a:1}]", "2: expected a member name in double quotes"),
        (br#"[{"a" 1}]"#, "6: expected ':'"),
        (br#"["a"#, "3: the text ends too soon"),
        (br#"["\x"]"#, "2: a malformed escape"),
        (br#"["\u12g4"]"#, "2: a malformed escape"),
        (b"[\"a\nb\"]", "3: a control character in a string"),
        (b"[\"\xff\"]", "2: not UTF-8"),
        (b"[1]\n[2]", "4: more text follows the value"),
        (b"[1]\0", "3: more text follows the value"),
        (long_number.as_bytes(), "1: a number of more than 1000 characters"),
        (deep.as_bytes(), "1000: nested more than 1000 deep"),
    ] {
        let expected = format!("invalid JSON at byte {fault}");
        assert_eq!(json::parse(bytes).unwrap_err().to_string(), expected);
        if !bytes.is_empty() {
            assert_eq!(json::array_elements(bytes).unwrap_err().to_string(), expected);
        }
        let mut out = b"kept".to_vec();
        assert!(!json::compact(bytes, &mut out));
        assert_eq!(out, b"kept");
    }
}

#[test]
fn elements_are_the_inputs_bytes() {
    let array = r#" [1.10, 12345678901234567890123, {"b" : "\u00e9", "a":1E2}, [ 1 ], null,
        "a\n\"\\\/\u00E9\ud83d\ude00", "half \ud83d"] "#;
    let expected = [
        "1.10",
        "12345678901234567890123",
        r#"{"b" : "\u00e9", "a":1E2}"#,
        "[ 1 ]",
        "<null>",
        "a\n\"\\/é😀",
        "half \u{fffd}",
    ];
    for document in [array.to_owned(), format!("\u{feff}{array}\r\n")] {
        let whole = json::parse(document.as_bytes()).unwrap();
        assert_eq!(text(&whole), array.trim());
        let direct = json::array_elements(document.as_bytes()).unwrap();
        for elements in [direct, whole.clone().into_owned().into_elements(), whole.into_elements()]
        {
            assert_eq!(elements.iter().map(text).collect::<Vec<_>>(), expected);
        }
    }
    assert!(json::array_elements(b"{}").unwrap_err().to_string().ends_with("expected an array"));
}

#[test]
fn members_come_with_their_places() {
    let object = "\u{feff}{ \"a\" : \"x\" , \"\\u0061\":[ 1 ] } \n";
    let mut seen = Vec::new();
    let brace = json::members(object.as_bytes(), |member| {
        seen.push(format!("{} {} {}", member.name, text(&member.value), &object[member.span]));
    });
    assert_eq!(seen, ["a x \"x\"", "a [ 1 ] [ 1 ]"]);
    assert_eq!(&object[brace.unwrap()..], "} \n");
    assert!(json::members(b"[]", drop).unwrap_err().to_string().ends_with("expected an object"));
    assert_eq!(json::members(b"{} x", drop).unwrap_err().position(), 3);
}

const DAMAGE: &[u8] = b"\"\\,:[]{}0-+.eEu \x0c\x1f\x80\xdc";

proptest! {
    #![proptest_config(support::seeded(3000))]

    #[test]
    fn compacting_removes_only_white_space((value, document) in support::document()) {
        let mut out = Vec::new();
        prop_assert!(json::compact(document.as_bytes(), &mut out));
        prop_assert_eq!(String::from_utf8(out).unwrap(), value.to_string());
    }

    #[test]
    fn damaged_documents_are_judged_as_serde_json_does(
        (_, document) in support::document(),
        place: prop::sample::Index,
        damage in prop::option::of(prop::sample::select(DAMAGE)),
    ) {
        let mut bytes = document.into_bytes();
        let at = place.index(bytes.len());
        bytes.splice(at..=at, damage);
        let valid = serde_json::from_slice::<&RawValue>(&bytes).is_ok();
        prop_assert_eq!(json::parse(&bytes).is_ok(), valid);
    }
}
