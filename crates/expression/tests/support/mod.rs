//! Random JSON for the property tests.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(9535), failure_persistence: None, ..Config::default() }
}

/// Few enough that a random path often finds something.
pub fn name() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["a", "b", "é\"", ""][..])
}

/// A value, and its text with or without white space.
pub fn document() -> impl Strategy<Value = (Value, String)> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i16>().prop_map(|n| Value::from(f64::from(n) / 8.0)),
        r#"[ -#a\\\]},\x00\n\x1f\x7fé😀]{0,20}"#.prop_map(Value::from),
    ];
    let value = scalar.prop_recursive(5, 80, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((name(), inner), 0..5).prop_map(Value::from_iter),
        ]
    });
    (value, any::<bool>()).prop_map(|(value, pretty)| {
        let text = if pretty { format!("\r\n{value:#}\t") } else { value.to_string() };
        (value, text)
    })
}
