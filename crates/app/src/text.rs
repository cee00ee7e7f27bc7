use std::io::Write;

use crate::json;

/// Text as an editor saves it, without the byte order mark.
pub fn saved_text(bytes: &[u8]) -> Result<&[u8], &'static str> {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err("it is UTF-16; save it as UTF-8"),
        _ => Ok(without_byte_order_mark(bytes)),
    }
}

pub fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Appends `bytes` in a form that stays on one line and cannot steer a terminal: JSON without its
/// line breaks, and other control characters and invalid UTF-8 as escapes.
pub fn push_printable(bytes: &[u8], out: &mut Vec<u8>) {
    if is_plain(bytes) {
        return out.extend_from_slice(bytes);
    }
    let mut compact = Vec::new();
    let is_multi_line_json = bytes.contains(&b'\n') && json::compact(bytes, &mut compact);
    for chunk in if is_multi_line_json { &compact } else { bytes }.utf8_chunks() {
        let mut rest = chunk.valid();
        while let Some((at, character)) =
            rest.char_indices().find(|(_, character)| is_unsafe(*character))
        {
            write!(out, "{}{}", &rest[..at], character.escape_default()).ok();
            rest = &rest[at + character.len_utf8()..];
        }
        out.extend_from_slice(rest.as_bytes());
        out.extend(chunk.invalid().escape_ascii());
    }
}

/// The first `limit` bytes, made printable.
pub fn excerpt(bytes: &[u8], limit: usize) -> String {
    let mut out = Vec::new();
    push_printable(&bytes[..bytes.len().min(limit)], &mut out);
    String::from_utf8_lossy_owned(out) + if bytes.len() > limit { "…" } else { "" }
}

/// A quick test that passes nearly all text with nothing to escape.
fn is_plain(bytes: &[u8]) -> bool {
    // No branch, not even that of `is_ascii_control`, so that these compile to vector instructions.
    let has_control =
        bytes.iter().fold(false, |found, &byte| found | (byte < 0x20) | (byte == 0x7f));
    let has_unsafe_pair = || {
        let pairs = bytes.iter().zip(&bytes[1..]);
        pairs.fold(false, |found, (&first, &next)| {
            found | ((first == 0xc2) & (next < 0xa0)) | ((first == 0x80) & (next | 1 == 0xa9))
        })
    };
    !has_control
        && (bytes.is_ascii() || (!has_unsafe_pair() && simdutf8::basic::from_utf8(bytes).is_ok()))
}

fn is_unsafe(character: char) -> bool {
    (character.is_control() && character != '\t') || matches!(character, '\u{2028}' | '\u{2029}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_line() {
        for (bytes, printed) in [
            ("plain \\n\té".as_bytes(), "plain \\n\té"),
            (b"a\r\nINFO forged", r"a\r\nINFO forged"),
            ("\x1b[2J\u{9b}\u{2028}".as_bytes(), r"\u{1b}[2J\u{9b}\u{2028}"),
            (b"\xff\x00", r"\xff\u{0}"),
            (b"\xff", r"\xff"),
            (b"\x7f", r"\u{7f}"),
            (b"\x1f", r"\u{1f}"),
            ("é\u{85}".as_bytes(), r"é\u{85}"),
            ("é\u{2029}".as_bytes(), r"é\u{2029}"),
            (b"{\n  \"a\": 1.10\n}", r#"{"a":1.10}"#),
        ] {
            assert_eq!(excerpt(bytes, 100), printed);
        }
        assert_eq!(excerpt(b"abcdef", 3), "abc…");
    }
}
