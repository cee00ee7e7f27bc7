//! Compares with real SpEL and Jayway, whose answers `tests/oracles/spel/regenerate` records.

use std::collections::BTreeMap;

use ferroflow_expression::{Expression, Value};
use ferroflow_message::{HeadersBuf, Message, Origin};
use serde::Deserialize;
use serde_json::{Value as Json, json};

#[derive(Deserialize)]
struct Sent {
    key: Option<String>,
    payload: String,
    #[serde(default)]
    headers: BTreeMap<String, Json>,
}

#[derive(Deserialize)]
struct Case {
    on: String,
    expression: String,
    spring: Json,
}

#[derive(Deserialize)]
struct Difference {
    on: String,
    expression: String,
    ours: Json,
}

impl Sent {
    /// In the oracle's form, or `"refused"` at start-up, or `"fails"` on the message.
    fn outcome(&self, source: &str) -> Json {
        let mut headers = HeadersBuf::default();
        for (name, value) in &self.headers {
            let text = value.as_str().map_or(value.to_string(), String::from);
            headers.push_bytes(name, text.as_bytes());
        }
        let message = Message {
            key: self.key.as_deref().map(str::as_bytes),
            payload: Some(self.payload.as_bytes()),
            headers: headers.as_headers(),
            timestamp: 1_700_000_000_123,
            origin: Origin { topic: Some("news"), partition: 3, offset: 41 },
        };
        let Ok(expression) = source.parse::<Expression>() else { return json!("refused") };
        match expression.evaluate(message) {
            Err(_) => json!("fails"),
            Ok(Value::Null) => json!({ "value": null }),
            Ok(Value::Bytes(bytes)) => json!({ "bytes": String::from_utf8_lossy(&bytes) }),
            Ok(value) => {
                let hash = value.java_hash().unwrap();
                let list = Value::List(vec![value]);
                let [value]: [Json; 1] =
                    serde_json::from_slice(&list.to_payload().unwrap()).unwrap();
                json!({ "value": value, "hash": hash })
            }
        }
    }
}

fn agrees(ours: &Json, spring: &Json) -> bool {
    match spring.get("error") {
        Some(_) => ours == "refused" || ours == "fails",
        // The oracle records no hash where Java's depends on an address.
        None => spring.as_object().unwrap().iter().all(|(name, part)| ours.get(name) == Some(part)),
    }
}

#[test]
fn agrees_with_spring_except_where_listed() {
    let messages: BTreeMap<String, Sent> =
        serde_json::from_str(include_str!("spring/messages.json")).unwrap();
    let by_reason: BTreeMap<String, Vec<Difference>> =
        serde_json::from_str(include_str!("spring/differences.json")).unwrap();
    let mut differences: BTreeMap<_, _> =
        by_reason.into_values().flatten().map(|d| ((d.on, d.expression), d.ours)).collect();

    let (mut agreed, mut surprises) = (0, Vec::new());
    for line in include_str!("spring/cases.jsonl").lines() {
        let Case { on, expression, spring } = serde_json::from_str(line).unwrap();
        let ours = messages[&on].outcome(&expression);
        match differences.remove(&(on, expression)) {
            None if agrees(&ours, &spring) => agreed += 1,
            Some(listed) if listed == ours && !agrees(&ours, &spring) => {}
            _ => surprises.push(format!("{line}\n    ours: {ours}")),
        }
    }
    assert!(surprises.is_empty(), "\n{}", surprises.join("\n"));
    assert!(differences.is_empty(), "listed, but not among the cases: {differences:?}");
    assert!(agreed >= 300, "only {agreed} cases agree");
}
