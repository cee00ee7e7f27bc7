//! Java's regular expressions on the `regex` crate, which matches in linear time. What the two
//! would read differently is rewritten or refused.

use std::ops::Range;

use regex::Regex;

use crate::EvalError;
use crate::value::{ITEM_WEIGHT, check_size};

/// A pattern that must cover the whole text.
#[derive(Clone, Debug)]
pub(crate) struct Whole(Regex);

impl Whole {
    pub fn new(java: &str) -> Result<Self, String> {
        compile(&format!(r"\A(?:{})\z", translate(java, true)?)).map(Self)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Separator(Regex);

impl Separator {
    pub fn new(java: &str) -> Result<Self, String> {
        compile(&translate(java, false)?).map(Self)
    }

    /// Java's `split`. Unlike the crate's, it finds an empty match right after another match, and
    /// it drops empty pieces at the end.
    pub fn split(&self, text: &str) -> Result<Vec<Range<usize>>, EvalError> {
        let (mut pieces, mut piece_start, mut search_from) = (Vec::new(), 0, 0);
        while search_from < text.len()
            && let Some(found) = self.0.find_at(text, search_from)
        {
            if found.end() > 0 {
                pieces.push(piece_start..found.start());
                piece_start = found.end();
                // The pieces' text is not counted, so that any payload can be cut into lines.
                check_size(pieces.len() * ITEM_WEIGHT)?;
            }
            search_from = text.ceil_char_boundary(found.end() + usize::from(found.is_empty()));
        }
        pieces.push(piece_start..text.len());
        while !text.is_empty() && pieces.pop_if(|piece| piece.start == piece.end).is_some() {}
        Ok(pieces)
    }
}

fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        // The lines before the last show the rewritten pattern, which the user never wrote.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("bad regular expression: {cause}")
    })
}

fn translate(java: &str, allow_dollar: bool) -> Result<String, String> {
    let (flags, mut rest) = java
        .strip_prefix("(?")
        .and_then(|rest| rest.split_once(')'))
        .filter(|(flags, _)| flags.chars().all(|flag| matches!(flag, 'i' | 's')))
        .unwrap_or(("", java));
    let mut out = String::from(if flags.contains('i') { "(?i)" } else { "" });
    let (mut classes, mut groups) = (0, 0);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let before = |prefixes: &[&str]| prefixes.iter().any(|prefix| rest.starts_with(prefix));
        match (c, classes > 0) {
            ('\\', _) => out += &translate_escape(&mut rest)?,
            ('[', in_class) if before(&["]", "^]"]) || in_class && before(&[":"]) => {
                return unsupported("an unescaped bracket in a class");
            }
            ('-' | '~', true) if rest.starts_with(c) => return unsupported("-- or ~~ in a class"),
            ('(', false) if before(&["?=", "?!", "?<=", "?<!"]) => {
                return unsupported("look-around");
            }
            ('(', false) if before(&["?"]) && !before(&["?:", "?<", "?i:", "?i)"]) => {
                return unsupported("an atomic group, or a flag other than i and a leading s,");
            }
            ('*' | '+' | '?' | '}', false) if before(&["+"]) => {
                return unsupported("a possessive quantifier");
            }
            (')', false) if groups == 0 => return unsupported("an unopened group"),
            ('$', false) if !allow_dollar => {
                return unsupported(r"$ (a dollar sign is \$) in split");
            }
            ('.', false) if flags.contains('s') => out += "(?s:.)",
            ('.', false) => out += r"[^\n\r\x{85}\x{2028}\x{2029}]",
            (c, in_class) => {
                classes += i32::from(c == '[') - i32::from(in_class && c == ']');
                groups += i32::from(!in_class && c == '(') - i32::from(!in_class && c == ')');
                out.push(c);
            }
        }
    }
    Ok(out)
}

/// Consumes what follows a backslash. Java's classes are ASCII, where the crate's are Unicode.
fn translate_escape(rest: &mut &str) -> Result<String, String> {
    let Some(c) = rest.chars().next() else { return unsupported("a final backslash") };
    *rest = &rest[c.len_utf8()..];
    let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    Ok(match (c, braced) {
        ('d' | 's' | 'w' | 'D' | 'S' | 'W', _) => format!(
            r"[{}{}]",
            if c.is_uppercase() { "^" } else { "" },
            match c {
                'd' | 'D' => "0-9",
                's' | 'S' => r" \t-\r",
                _ => "0-9A-Z_a-z",
            }
        ),
        ('Q', _) => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            *rest = after;
            regex::escape(quoted)
        }
        // Names of one or two letters are Unicode's general categories in both.
        ('p' | 'P' | 'x', Some((name, after))) if c == 'x' || name.len() <= 2 => {
            *rest = after;
            format!(r"\{c}{{{name}}}")
        }
        ('t' | 'n' | 'r' | 'f' | 'x' | 'u' | 'b' | 'B' | 'A' | 'z', None)
        | ('t' | 'n' | 'r' | 'f', _) => format!(r"\{c}"),
        _ if c.is_ascii_alphanumeric() => return unsupported(&format!(r"this use of \{c}")),
        _ => regex::escape(&c.to_string()),
    })
}

fn unsupported(construct: &str) -> Result<String, String> {
    Err(format!("{construct} is not supported in a regular expression"))
}
