//! The input's fields are an expression, a payload, and the names and values of headers.
#![no_main]

use ferroflow_expression::{Expression, Value};
use ferroflow_fuzz::{MIB, field, headers, is_json, within_memory};
use ferroflow_message::{Message, Origin};

// An expression may ask for results of 16 MiB, and a list takes several times its weight.
libfuzzer_sys::fuzz_target!(|input: &[u8]| within_memory(768 * MIB, input, check));

fn check(input: &[u8]) {
    let (source, rest) = field(input);
    let (payload, rest) = field(rest);
    let Ok(source) = str::from_utf8(source) else { return };
    let expression = match source.parse::<Expression>() {
        Ok(expression) => expression,
        Err(error) => return assert!((1..=source.chars().count() + 1).contains(&error.position())),
    };
    let headers = headers(rest);
    let message = Message {
        key: Some(b"k"),
        payload: (payload != b"\0").then_some(payload),
        headers: headers.as_headers(),
        timestamp: 1,
        origin: Origin { topic: Some("t"), partition: 2, offset: 3 },
    };
    let outcome = expression.evaluate(message).ok().map(|value| {
        assert!(is_json(value.to_json().as_bytes()));
        identity(&value)
    });

    // Stored state takes two expressions with one canonical form for the same key rule.
    let canonical: Expression = expression.canonical().parse().unwrap();
    assert_eq!(canonical.canonical(), expression.canonical());
    let again = canonical.evaluate(message).ok().map(|value| identity(&value.into_owned()));
    assert_eq!(again, outcome);
}

fn identity(value: &Value<'_>) -> (Vec<u8>, Option<i32>) {
    let mut key = Vec::new();
    value.write_key(&mut key);
    (key, value.java_hash().ok())
}
