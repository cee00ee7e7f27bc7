//! Writes YAML for Helm. Its parser takes bare words such as `y`, `1_000` or `0o7` for booleans
//! and numbers, which YAML 1.2 emitters leave unquoted, so every text is quoted here.

use serde_json::Value;

pub fn document(value: &Value) -> String {
    format!("{}\n", node(value, "").trim_start())
}

/// What follows a key's colon.
fn node(value: &Value, indent: &str) -> String {
    match value {
        Value::Object(entries) => entries
            .iter()
            .map(|(name, value)| {
                format!("\n{indent}{}:{}", key(name), node(value, &format!("{indent}  ")))
            })
            .collect(),
        Value::Array(items) => {
            items.iter().map(|item| format!("\n{indent}-{}", node(item, indent))).collect()
        }
        Value::String(text) => format!(" {}", quoted(text)),
        other => format!(" {other}"),
    }
}

fn key(name: &str) -> String {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(name));
    if is_plain { name.into() } else { quoted(name) }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ if c.is_alphanumeric() => c.into(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}
