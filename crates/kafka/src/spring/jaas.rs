//! SASL credentials, from a JAAS login entry.

use ferroflow_properties::value;
use regex::Regex;

use super::survey::{Survey, unsupported};
use super::translate::Settings;
use crate::{Error, Result};

const CONFIG: &str = "sasl.jaas.config";
/// `name=value`, where the value is in either kind of quotes, or bare.
const OPTION: &str = r#"(?s)(\w+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;"']+))"#;

/// The login entry that the binder's or Spring Boot's `jaas.*` properties stand for.
pub fn from_properties(survey: &mut Survey<'_>) -> Result<Option<(String, String)>> {
    let boot_is_enabled =
        survey.first(&["spring.kafka.jaas.enabled"], value::boolean)? == Some(true);
    let mut entry = None;
    for (prefix, is_enabled) in
        [("spring.kafka.jaas", boot_is_enabled), ("spring.cloud.stream.kafka.binder.jaas", true)]
    {
        survey.text(&[format!("{prefix}.control-flag")])?;
        let module = survey.text(&[format!("{prefix}.login-module")])?;
        let options = survey.map(&[format!("{prefix}.options")])?;
        if is_enabled && (module.is_some() || !options.is_empty()) {
            let option = |(name, value): (&String, &String)| {
                format!(r#" {name}="{}""#, value.replace('\\', r"\\").replace('"', r#"\""#))
            };
            let module = module.as_deref().unwrap_or("Krb5LoginModule");
            entry = Some((
                CONFIG.into(),
                format!("{module} required{};", String::from_iter(options.iter().map(option))),
            ));
        }
    }
    Ok(entry)
}

/// Moves the mechanism and the login entry from `java` to `native`.
pub fn convert(java: &mut Settings, native: &mut Settings) -> Result<()> {
    let entry = java.remove(CONFIG).unwrap_or_default();
    let module =
        entry.split_whitespace().next().unwrap_or_default().rsplit('.').next().unwrap_or_default();
    let mechanism = java
        .remove("sasl.mechanism")
        .or_else(|| java.remove("sasl.mechanisms"))
        .map(|name| name.trim().to_uppercase());
    let mechanism = match (mechanism.as_deref(), module) {
        (Some("OAUTHBEARER"), _) | (_, "OAuthBearerLoginModule") => {
            return Err(unsupported("sasl.mechanism", "OAUTHBEARER"));
        }
        (Some("GSSAPI"), _) | (_, "Krb5LoginModule") => {
            return Err(unsupported("sasl.mechanism", "Kerberos (GSSAPI)"));
        }
        (Some(name @ ("PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512")), _) => name,
        (None, "PlainLoginModule") => "PLAIN",
        _ => {
            return Err(Error::Fatal(
                "set sasl.mechanism to PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512".into(),
            ));
        }
    };
    native.insert("sasl.mechanism".into(), mechanism.into());

    for option in
        Regex::new(OPTION).map_err(|error| Error::Fatal(error.to_string()))?.captures_iter(&entry)
    {
        let (_, [name, value]) = option.extract();
        match name {
            "username" | "password" => _ = native.insert(format!("sasl.{name}"), unescaped(value)),
            "tokenauth" if value != "false" => {
                return Err(unsupported(CONFIG, "delegation tokens"));
            }
            _ => {}
        }
    }
    if ["sasl.username", "sasl.password"]
        .iter()
        .all(|name| native.contains_key(*name) || java.contains_key(*name))
    {
        return Ok(());
    }
    Err(Error::Fatal(format!(
        r#"SASL needs {CONFIG} in the form `…LoginModule required username="…" password="…";`"#
    )))
}

/// Java's tokenizer takes C's escapes in quoted text.
fn unescaped(text: &str) -> String {
    let mut characters = text.chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
