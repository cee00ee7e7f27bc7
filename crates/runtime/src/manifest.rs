//! Spring Boot's configuration metadata, which is also the text of an image's label.

use std::collections::BTreeSet;

use ferroflow_app::{App, Shape};
use ferroflow_properties::{Group, Kind, OptionInfo};
use serde_json::{Value, json};

use crate::{STEP_GROUPS, STREAM_GROUPS};

/// Data Flow turns these into binding properties before it reads any metadata.
const DATA_FLOWS_OWN: [&str; 2] = ["input-type", "output-type"];

pub fn of(app: &App) -> String {
    let options = offered_options(app);
    let groups = BTreeSet::from_iter(options.iter().map(prefix))
        .into_iter()
        .map(|prefix| json!({"name": prefix, "type": group_type(prefix)}));
    let hints = options.iter().filter(|option| !option.allowed_values.is_empty()).map(|option| {
        let values = option.allowed_values.iter().map(|value| json!({"value": value}));
        json!({"name": option.id, "values": Value::from_iter(values)})
    });
    let manifest = json!({
        "groups": Value::from_iter(groups),
        "properties": Value::from_iter(options.iter().map(property)),
        "hints": Value::from_iter(hints),
    });
    to_ascii(&format!("{manifest:#}\n"))
}

pub fn engine_groups() -> impl Iterator<Item = &'static Group> {
    STEP_GROUPS.into_iter().chain(STREAM_GROUPS)
}

/// The options that Data Flow offers for an app, its own first.
pub fn offered_options(app: &App) -> Vec<OptionInfo> {
    let applies = |option: &OptionInfo| match &*option.short_name {
        "state-dir" => matches!(app.shape, Shape::Keyed(_)),
        name => !DATA_FLOWS_OWN.contains(&name),
    };
    // Data Flow gives a short name to all that it is shown, which these options must not get.
    let of_engine = engine_groups().flat_map(|group| {
        group.options().into_iter().filter(|it| group.option_named(&it.short_name).is_some())
    });
    app.options.options().into_iter().chain(of_engine.filter(applies)).collect()
}

/// An option's description as one line.
pub fn describe(option: &OptionInfo) -> String {
    let words = option.description.split_whitespace().chain(option.required.then_some("Required."));
    Vec::from_iter(words).join(" ")
}

fn prefix(option: &OptionInfo) -> &str {
    option.id.strip_suffix(&option.short_name).unwrap_or_default().trim_end_matches('.')
}

/// A property has a short name only if its `sourceType` is its group's type. No such class
/// needs to exist.
fn group_type(prefix: &str) -> String {
    format!("ferroflow.{prefix}.Options")
}

fn property(option: &OptionInfo) -> Value {
    let java_type = match option.kind {
        Kind::Boolean => "java.lang.Boolean",
        Kind::Integer => "java.lang.Long",
        Kind::Number => "java.lang.Double",
        Kind::Text => "java.lang.String",
        Kind::List => "java.lang.String[]",
        Kind::Map => "java.util.Map<java.lang.String,java.lang.String>",
    };
    let mut property = json!({
        "name": option.id,
        "type": java_type,
        "sourceType": group_type(prefix(option)),
        "description": describe(option),
    });
    if let Some(default) = option.default.as_deref() {
        property["defaultValue"] = match option.kind {
            Kind::Text | Kind::List => default.into(),
            _ => default.parse().unwrap_or_else(|_| default.into()),
        };
    }
    property
}

/// The server decodes a label with its platform's default charset.
fn to_ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

#[test]
fn text_outside_ascii_is_escaped() {
    assert_eq!(to_ascii(r#""1 µs 🦀""#), r#""1 \u00b5s \ud83e\udd80""#);
}
