//! The mistakes in a query that the API is known to reject.

use std::sync::LazyLock;

use regex::Regex;

/// A parenthesis, or a term with any phrases in it. A quote that is never closed stands alone.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[()]|(?:[^\s()"]|"[^"]*")+|""#).expect("a valid pattern"));

/// The query, without white space around it.
pub fn check(query: &str) -> Result<String, String> {
    let query = query.trim();
    if query.is_empty() {
        return Err("it is empty".into());
    }
    let tokens = Vec::from_iter(TOKEN.find_iter(query).map(|token| token.as_str()));
    // Within parentheses, whether there has been an OR.
    let mut group = None;
    for (index, &token) in tokens.iter().enumerate() {
        let is_at_edge =
            || tokens[index - 1] == "(" || matches!(tokens.get(index + 1), Some(&")" | &"OR"));
        group = match (token, group) {
            ("\"", _) => Err("a quote is not closed"),
            ("(", None) => Ok(Some(false)),
            ("(", Some(_)) => Err("parentheses cannot be nested"),
            (")", None) => Err("a parenthesis is closed that was not opened"),
            (")", Some(false)) => Err("parentheses are only for terms joined by OR, in capitals"),
            (")", Some(true)) => Ok(None),
            ("OR", None) => Err("terms joined by OR must be in parentheses, as in (oil OR gas)"),
            ("OR", Some(_)) if is_at_edge() => Err("OR needs a term on each side"),
            ("OR", Some(_)) => Ok(Some(true)),
            (term, _) => check_term(term).map(|()| Ok(group))?,
        }?;
    }
    match group {
        Some(_) => Err("a parenthesis is not closed".into()),
        None => Ok(query.into()),
    }
}

fn check_term(term: &str) -> Result<(), String> {
    let word = term.strip_prefix('-').unwrap_or(term);
    if word.to_lowercase().starts_with("sourcelocation:") && !word.contains('"') {
        Err(format!("the place in {term:?} needs double quotes"))
    } else if word.is_empty() || word.contains(['"', ':', '<', '>']) {
        Ok(())
    } else if word.contains(['-', '&']) {
        Err(format!("a word with `-` or `&` needs double quotes, as in {word:?}"))
    } else if word.len() == 1 {
        Err(format!("the keyword {word:?} is too short"))
    } else {
        Ok(())
    }
}
