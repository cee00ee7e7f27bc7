//! The built-in rule: a number below a limit.

use ferroflow_app::{Value, json};

pub struct Threshold {
    limit: f64,
    /// The top-level member that is or holds the number.
    pub member: String,
    /// The way from that member down to the number.
    inner_names: Vec<String>,
    pub pointer: String,
    too_high: String,
}

impl Threshold {
    pub fn new(limit: f64, field: &str) -> Self {
        let pointer = match field.starts_with('/') {
            true => field.to_owned(),
            false => format!("/{}", field.replace('~', "~0").replace('/', "~1")),
        };
        let mut names = pointer[1..].split('/').map(|it| it.replace("~1", "/").replace("~0", "~"));
        let (member, inner_names) = (names.next().unwrap_or_default(), names.collect());
        Self { limit, member, inner_names, pointer, too_high: format!("is not below {limit}") }
    }

    /// What is wrong with the value of the top-level member.
    pub fn fault(&self, member: &Value<'_>) -> Option<&str> {
        self.fault_at(member, &self.inner_names)
    }

    fn fault_at(&self, value: &Value<'_>, names: &[String]) -> Option<&str> {
        if let [name, names @ ..] = names {
            let text = value.to_payload().filter(|_| matches!(value, Value::Json(_)));
            return self.fault_at(&child(text.as_deref().unwrap_or_default(), name), names);
        }
        let number = value.as_f64().filter(|it| it.is_finite()).or_else(|| finite(value.as_str()?));
        match number {
            Some(number) if number < self.limit => None,
            Some(_) => Some(&self.too_high),
            None if value.is_null() => Some("is missing or null"),
            None => Some("is not a finite number"),
        }
    }
}

/// The member or element of that name; null if there is none.
fn child<'a>(parent: &'a [u8], name: &str) -> Value<'a> {
    if let (Ok(index), Ok(elements)) = (name.parse(), json::array_elements(parent)) {
        return elements.into_iter().nth(index).unwrap_or_default();
    }
    let mut found = Value::Null;
    let keep = |member: json::Member<'a>| {
        if member.name == name {
            found = member.value;
        }
    };
    json::members(parent, keep).ok();
    found
}

pub fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}
