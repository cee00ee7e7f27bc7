mod support;

use ferroflow_expression::{Expression, Value};
use ferroflow_message::Message;
use jsonpath_rust::JsonPath;
use proptest::prelude::*;

fn compile(path: &str) -> Expression {
    format!("#jsonPath(payload,'{}')", path.replace('\'', "''")).parse().unwrap()
}

fn split(path: &str, document: &str) -> Result<Vec<String>, String> {
    let expression = compile(path);
    let value =
        expression.evaluate(Message::new(document.as_bytes())).map_err(|e| e.to_string())?;
    let text = |value: &Value<'_>| String::from_utf8(value.to_payload().unwrap().into()).unwrap();
    Ok(value.into_elements().iter().map(text).collect())
}

const PATHS: [&str; 7] =
    ["$.a", "$.a[*]", "a.*", "$.a[0,1]", "$.a[:2]", "$..a[*]", "$.a[?(@ != 0)]"];

#[test]
fn every_kind_of_path_gives_the_inputs_bytes() {
    let elements = [r#"{"z": 1.10, "b" :"\u00e9"}"#, "12345678901234567890123"];
    let document = format!("\u{feff}{{\"a\": [ {} ]}}\r\n", elements.join(" , "));
    for path in PATHS {
        assert_eq!(split(path, &document).unwrap(), elements, "{path}");
    }
}

#[test]
fn a_fault_anywhere_fails_every_kind_of_path() {
    for document in [r#"{"z":[1,],"a":[1]}"#, r#"{"a":[1],"z":tru}"#, r#"{"a":[1]} x"#] {
        for path in PATHS {
            assert!(split(path, document).unwrap_err().starts_with("invalid JSON"), "{path}");
        }
    }
}

#[test]
fn a_null_document_has_nothing_even_after_a_byte_order_mark() {
    for document in ["null", "\u{feff} null\n"] {
        assert_eq!(split("$.*", document).unwrap_err(), "the JSON has nothing at $.*");
    }
}

#[test]
fn descent_is_bounded() {
    let nested = |depth, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(split("$..*", &nested(64, "1")).unwrap().len(), 64);
    assert!(split("$..*", &nested(65, "1")).unwrap_err().contains("more than 64 deep"));
    let megabyte = format!("\"{}\"", "x".repeat(1 << 20));
    assert!(split("$..*", &nested(20, &megabyte)).unwrap_err().contains("larger than 16 MiB"));
}

/// Text with an escape is copied for each match, which here would take 80 GB.
#[test]
fn a_union_is_bounded_before_it_is_copied() {
    let path = format!("$[{}]", vec!["0"; 4000].join(","));
    let document = format!(r#"["\n{}"]"#, "x".repeat(20 << 20));
    assert!(split(&path, &document).unwrap_err().contains("larger than 16 MiB"));
}

/// Quadratic work would take minutes, or tens of gigabytes.
#[test]
fn wide_documents_take_linear_work() {
    let zeros = vec!["0"; 100_000].join(",");
    let document = format!(r#"{{"{}":[{zeros}],"x":1}}"#, "k".repeat(400_000));
    assert_eq!(split("$..x", &document).unwrap(), ["1"]);
    assert_eq!(split("$.*[?(@ < $.x)]", &document).unwrap().len(), 100_000);
    let members: Vec<_> = (0..100_000).map(|n| format!(r#""{n}":0"#)).collect();
    assert_eq!(split("$.*", &format!("{{{}}}", members.join(","))).unwrap().len(), 100_000);
}

proptest! {
    #![proptest_config(support::seeded(5000))]

    #[test]
    fn the_raw_path_selects_what_jsonpath_rust_does(
        (tree, document) in support::document(),
        steps in prop::collection::vec(prop_oneof![
            support::name().prop_map(|name| format!("['{name}']")),
            (-2..3).prop_map(|index| format!("[{index}]")),
            Just("[*]".to_owned()),
            Just(".*".to_owned()),
        ], 0..4),
    ) {
        prop_assume!(!tree.is_null());
        let query = |steps: &[String]| tree.query(&format!("${}", steps.concat())).unwrap();
        let definite = steps.iter().take_while(|step| !step.contains('*')).count();
        let expression = compile(&format!("${}", steps.concat()));
        let found = match expression.evaluate(Message::new(document.as_bytes())) {
            Ok(value) if definite == steps.len() => Value::List(vec![value]),
            Ok(matches) => matches,
            // Where the standard gives an empty list, Jayway fails if the definite part is missing.
            Err(_) => {
                prop_assert!(query(&steps[..definite]).is_empty());
                Value::List(Vec::new())
            }
        };
        let expected = serde_json::to_vec(&query(&steps)).unwrap();
        prop_assert_eq!(found.to_payload().unwrap(), expected);
    }
}
