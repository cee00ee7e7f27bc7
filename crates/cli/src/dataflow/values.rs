//! How to write a value so that it reaches an app unchanged through Data Flow and Skipper.

use ferroflow_dsl as dsl;

/// Skipper pastes each value between double quotes and reads the result as YAML.
pub fn escape_for_skipper(value: &str) -> Result<String, &'static str> {
    let mut escaped = String::new();
    for character in value.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
            _ if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') => {
                return Err("Skipper cannot pass a control character on: leave it out");
            }
            _ => escaped.push(character),
        }
    }
    Ok(escaped)
}

/// A value as the stream language takes it.
pub fn quote(value: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-/:,".contains(it);
    match !value.is_empty() && value.chars().all(is_plain) {
        true => value.into(),
        false => format!("'{}'", value.replace('\'', "''")),
    }
}

/// After a deployment the server rewrites the stream's definition from the apps' properties, with
/// too little quoting. If it cannot parse the result, it drops the definition but not the apps.
pub fn check_storable(value: &str) -> Result<(), &'static str> {
    let mut stored = if value.contains('|') { format!("'{value}'") } else { value.into() };
    if stored.contains([' ', ';', '*']) && !(stored.starts_with('"') && stored.ends_with('"')) {
        let quote = if stored.contains('\'') { '"' } else { '\'' };
        stored = format!("{quote}{stored}{quote}");
    }
    let stream = dsl::parse(&format!("a --b={} | c", stored.replace('\n', "\\n")), None);
    match value.is_empty() || stream.is_ok_and(|stream| stream.apps.len() == 2) {
        true => Ok(()),
        false => Err("Data Flow would store this value in a form that it cannot read again: put \
                      blanks around `>`, and use one kind of quote, in pairs; or put the value in \
                      an environment variable, and write ${NAME} here"),
    }
}
