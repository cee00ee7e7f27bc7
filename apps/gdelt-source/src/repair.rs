//! Mending the JSON that the API writes without escaping its titles.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

/// What follows a quote that really ends a string: the next member, or the end of the article.
static STRING_END: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A"\s*(?:,\s*"\w+"\s*:|\}\s*(?:,\s*\{|\]))"#).expect("a valid pattern")
});
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A\\(?:["\\/bfnrt]|u[[:xdigit:]]{4})"#).expect("a valid pattern")
});

/// Escapes each stray backslash, quote and control character in a value, and changes nothing else.
pub fn repair(reply: &str) -> String {
    let mut mended = String::with_capacity(reply.len());
    let mut rest = reply;
    while let Some((before, string)) = rest.split_once('"') {
        mended.extend([before, "\""]);
        rest = copy_string(string, before.trim_end().ends_with(':'), &mut mended);
    }
    mended + rest
}

/// Copies up to and including the closing quote, and returns what follows it.
fn copy_string<'a>(mut rest: &'a str, is_value: bool, out: &mut String) -> &'a str {
    while let Some(character) = rest.chars().next() {
        let after = &rest[character.len_utf8()..];
        match character {
            '"' if !is_value || STRING_END.is_match(rest) => {
                out.push('"');
                return after;
            }
            // A title can end with a backslash, which then seems to escape the closing quote.
            '\\' if ESCAPE.is_match(rest) && !STRING_END.is_match(after) => {
                out.push_str(&rest[..2]);
                rest = &rest[2..];
                continue;
            }
            '"' | '\\' => out.extend(['\\', character]),
            '\0'..' ' => drop(write!(out, "\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
        rest = after;
    }
    rest
}
