//! Shows a place in a definition.

use ferroflow_properties::looks_secret;
use unicode_width::UnicodeWidthStr;

use crate::lexer;

/// A line that wraps in the terminal would leave the caret under the wrong row.
const MAX_CHARACTERS: usize = 100;
const CHARACTERS_AFTER: usize = 30;

/// The line of `text` that holds the byte offset `position`, and below it a line with a caret
/// under that place. A long line is cut short, and values that look secret are starred out.
pub fn point_at(text: &str, position: usize) -> String {
    let text = without_mistyped_secrets(&without_secrets(text));
    let (before, after) = text.split_at(text.floor_char_boundary(position));
    let before = printable(before.rsplit('\n').next().unwrap_or_default());
    let after = printable(after.lines().next().unwrap_or_default());

    let kept_before = before.len().min(MAX_CHARACTERS - after.len().min(CHARACTERS_AFTER));
    let (cut_before, before) = before.split_at(before.len() - kept_before);
    let (after, cut_after) = after.split_at(after.len().min(MAX_CHARACTERS - kept_before));
    let ellipsis = |cut: &[char]| if cut.is_empty() { "" } else { "..." };
    let before = format!("{}{}", ellipsis(cut_before), String::from_iter(before));
    let indent = " ".repeat(before.width());
    format!("{before}{}{}\n{indent}^", String::from_iter(after), ellipsis(cut_after))
}

/// A tab has no fixed width, and other control characters could drive the terminal.
fn printable(line: &str) -> Vec<char> {
    line.chars().map(|it| if it.is_control() { ' ' } else { it }).collect()
}

/// `text` with a star for each byte of a secret value, so that offsets still hold. It does not go
/// by tokens, since the text may have none.
fn without_secrets(mut text: &str) -> String {
    let mut shown = String::new();
    while let Some((before, after)) = text.split_once('=') {
        shown.extend([before, "="]);
        text = after;
        let Some((_, key)) = before.rsplit_once("--") else { continue };
        let unspaced = after.trim_start();
        let length = match lexer::value(unspaced) {
            Ok((_, length)) => after.len() - unspaced.len() + length,
            Err(_) if unspaced.starts_with(['\'', '"']) => after.len(),
            Err(_) => 0,
        };
        let (value, rest) = after.split_at(length);
        shown += &if looks_secret(key, value) { "*".repeat(length) } else { value.to_owned() };
        text = rest;
    }
    shown + text
}

/// A mistake can leave a secret outside any value: after a blank, or a misspelt name.
fn without_mistyped_secrets(text: &str) -> String {
    let option = |option: &str| {
        let is_name = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        let (name, rest) = option.split_at(option.find(|it| !is_name(it)).unwrap_or(option.len()));
        if !looks_secret(name, "")
            && !["tok", "passw", "bearer"].iter().any(|part| name.contains(part))
        {
            return option.to_owned();
        }
        let word = rest.trim_start_matches([' ', '=']);
        let (joint, length) =
            (&rest[..rest.len() - word.len()], word.find(' ').unwrap_or(word.len()));
        [name, joint, &"*".repeat(length), &word[length..]].concat()
    };
    let mut parts = text.split(" --");
    Vec::from_iter(parts.next().map(String::from).into_iter().chain(parts.map(option))).join(" --")
}
