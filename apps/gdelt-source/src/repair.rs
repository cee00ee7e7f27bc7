//! Mending the JSON that the API writes without escaping its titles.

use std::fmt::Write;
use std::sync::LazyLock;

use ferroflow_app::json;
use regex::Regex;

/// What follows a quote that really ends a string: the next member, or the end of the article.
static STRING_END: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A"\s*(?:,\s*"\w+"\s*:|\}\s*(?:,\s*\{|\]))"#).expect("a valid pattern")
});
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A\\(?:["\\/bfnrt]|u[[:xdigit:]]{4})"#).expect("a valid pattern")
});

/// The inside of a string that needs no mending.
static SOUND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[[:xdigit:]]{4})*"#)
        .expect("a valid pattern")
});

/// Escapes each stray backslash, quote and control character in a value, and changes nothing else.
pub fn repair(reply: &str) -> String {
    // The guesses below know only the shape of the API's replies.
    if json::parse(reply.as_bytes()).is_ok() {
        return reply.into();
    }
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
    // An escaped quote in a sound string can look like its end, as in `"a \"}] b"`.
    let (sound, after) = rest.split_at(SOUND.find(rest).map_or(0, |sound| sound.end()));
    if STRING_END.is_match(after) {
        out.push_str(sound);
        rest = after;
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valid_json_is_left_alone() {
        for reply in [r#"{"a":"b"}"#, r#"{"articles":[{"a":"b"},1],"articles":1,"z":[{"c":"d"}]}"#]
        {
            assert_eq!(repair(reply), reply);
        }
    }

    #[test]
    fn a_sound_title_survives_the_mending_of_another() {
        for sound in [r#"a \"}] b"#, r#"\"}, {"#] {
            let reply = |other| format!(r#"[{{"title":"{sound}"}},{{"title":"{other}"}}]"#);
            assert_eq!(repair(&reply(r#"5" \"#)), reply(r#"5\" \\"#));
            assert_eq!(repair(&reply(r"5\")), reply(r"5\\"));
        }
    }
}
