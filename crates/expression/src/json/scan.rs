//! The one JSON grammar. Each method takes the position where a token starts and returns the
//! position after it, having checked everything in between.

use std::borrow::Cow;
use std::cell::Cell;

use indexmap::IndexMap;

use super::{Error, Fault};
use crate::{Json, Number, Value};

pub(crate) const MAX_DEPTH: usize = 1000;
pub(crate) const MAX_NUMBER_LENGTH: usize = 1000;

pub(crate) type Scanned = Result<usize, Error>;

/// What was read, and the position after it.
pub(crate) type Read<T> = Result<(T, usize), Error>;

/// Where a value starts, and how many more arrays and objects may open there.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub at: usize,
    pub room: usize,
}

pub(crate) struct Scanner<'a> {
    pub text: &'a str,
    saw_blanks: Cell<bool>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, saw_blanks: Cell::new(false) }
    }

    /// Lets `read` consume the top-level value, and checks that nothing follows it.
    pub fn document(&self, read: impl FnOnce(Place) -> Scanned) -> Scanned {
        let start = if self.text.starts_with('\u{feff}') { 3 } else { 0 };
        let end = read(Place { at: self.blanks(start), room: MAX_DEPTH })?;
        match self.blanks(end) {
            rest if rest < self.text.len() => Err(self.fault(rest, Fault::Trailing)),
            _ => Ok(end),
        }
    }

    /// The byte at a position, or past the end 0, which no rule accepts.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn skip(&self, place: Place) -> Scanned {
        match self.byte(place.at) {
            b'"' => Ok(self.string(place.at)?.0),
            _ => self.skip_unquoted(place),
        }
    }

    fn skip_unquoted(&self, place: Place) -> Scanned {
        let word = |word: &str| match self.text[place.at..].starts_with(word) {
            true => Ok(place.at + word.len()),
            false => Err(self.fault(place.at, Fault::Expected("a value"))),
        };
        match self.byte(place.at) {
            b'{' => self.object(place, |_, value| self.skip(value)),
            b'[' => self.array(place, |element| self.skip(element)),
            b'-' | b'0'..=b'9' => self.number(place.at),
            b't' => word("true"),
            b'f' => word("false"),
            _ => word("null"),
        }
    }

    #[inline]
    pub fn value(&self, place: Place) -> Read<Value<'a>> {
        if self.byte(place.at) == b'"' {
            let (text, end) = self.quoted(place.at)?;
            return Ok((Value::Text(text.decode()), end));
        }
        let end = self.skip_unquoted(place)?;
        let text = Cow::Borrowed(&self.text[place.at..end]);
        let value = match self.byte(place.at) {
            b'{' | b'[' => Value::Json(Json { text, elements: None }),
            b't' => Value::Bool(true),
            b'f' => Value::Bool(false),
            b'n' => Value::Null,
            _ => Value::Number(Number::Written(text)),
        };
        Ok((value, end))
    }

    /// Like [`Self::value`], but an array keeps its elements, so splitting it needs no new pass.
    #[inline]
    pub fn splittable(&self, place: Place) -> Read<Value<'a>> {
        if self.byte(place.at) != b'[' {
            return self.value(place);
        }
        let (elements, end) = self.elements(place)?;
        let text = Cow::Borrowed(&self.text[place.at..end]);
        Ok((Value::Json(Json { text, elements: Some(elements.into()) }), end))
    }

    pub fn elements(&self, place: Place) -> Read<Vec<Value<'a>>> {
        self.list(place, |element| self.value(element))
    }

    pub fn list<T>(&self, place: Place, mut read: impl FnMut(Place) -> Read<T>) -> Read<Vec<T>> {
        let mut elements = Vec::new();
        let end = self.array(place, |element| {
            let (value, end) = read(element)?;
            elements.push(value);
            Ok(end)
        })?;
        Ok((elements, end))
    }

    /// An object's members as Java's parsers keep them: a repeated name has its first place and
    /// its last value.
    pub fn entries<T>(
        &self,
        place: Place,
        mut read: impl FnMut(Place) -> Read<T>,
    ) -> Read<Vec<(Cow<'a, str>, T)>> {
        let mut entries = IndexMap::new();
        let end = self.object(place, |name, value| {
            let (value, end) = read(value)?;
            entries.insert(name.decode(), value);
            Ok(end)
        })?;
        Ok((entries.into_iter().collect(), end))
    }

    /// The value as lists and maps all the way down.
    pub fn tree(&self, place: Place) -> Read<Value<'a>> {
        match self.byte(place.at) {
            b'{' => self.entries(place, |p| self.tree(p)).map(|(map, end)| (Value::Map(map), end)),
            b'[' => self.list(place, |p| self.tree(p)).map(|(list, end)| (Value::List(list), end)),
            _ => self.value(place),
        }
    }

    /// Lets `read` consume each element.
    #[inline(always)]
    pub fn array(&self, place: Place, read: impl FnMut(Place) -> Scanned) -> Scanned {
        self.expect(place.at, b'[', "an array")?;
        self.items(place, b']', "',' or ']'", read)
    }

    /// Lets `read` consume each member's value.
    #[inline(always)]
    pub fn object(
        &self,
        place: Place,
        mut read: impl FnMut(Quoted<'a>, Place) -> Scanned,
    ) -> Scanned {
        self.expect(place.at, b'{', "an object")?;
        self.items(place, b'}', "',' or '}'", |member| {
            self.expect(member.at, b'"', "a member name in double quotes")?;
            let (name, end) = self.quoted(member.at)?;
            let value = self.expect(self.blanks(end), b':', "':'")?;
            read(name, Place { at: self.blanks(value), ..member })
        })
    }

    #[inline(always)]
    fn items(
        &self,
        place: Place,
        close: u8,
        expected: &'static str,
        mut read: impl FnMut(Place) -> Scanned,
    ) -> Scanned {
        let room = place.room.checked_sub(1).ok_or_else(|| self.fault(place.at, Fault::Depth))?;
        let mut at = self.blanks(place.at + 1);
        if self.byte(at) == close {
            return Ok(at + 1);
        }
        loop {
            at = self.blanks(read(Place { at, room })?);
            if self.byte(at) != b',' {
                return self.expect(at, close, expected);
            }
            at = self.blanks(at + 1);
        }
    }

    /// Appends a valid document's value, from `start` to `end`, without the blanks between tokens.
    pub fn append_compact(&self, mut start: usize, end: usize, out: &mut Vec<u8>) {
        let bytes = self.text.as_bytes();
        let mut at = if self.saw_blanks.get() { start } else { end };
        while at < end {
            match bytes[at] {
                b'"' => at = self.string(at).map_or(end, |(after, _)| after),
                ..=b' ' => {
                    out.extend_from_slice(&bytes[start..at]);
                    at = self.blanks(at);
                    start = at;
                }
                _ => at += 1,
            }
        }
        out.extend_from_slice(&bytes[start..end]);
    }

    #[inline(always)]
    fn blanks(&self, mut at: usize) -> usize {
        while matches!(self.byte(at), b' ' | b'\n' | b'\r' | b'\t') {
            self.saw_blanks.set(true);
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn expect(&self, at: usize, byte: u8, expected: &'static str) -> Scanned {
        match self.byte(at) == byte {
            true => Ok(at + 1),
            false => Err(self.fault(at, Fault::Expected(expected))),
        }
    }

    #[inline(always)]
    fn quoted(&self, at: usize) -> Read<Quoted<'a>> {
        let (end, escaped) = self.string(at)?;
        // Unlike indexing this cannot panic, so it compiles to nothing when the text goes unused.
        let inner = self.text.get(at + 1..end - 1).unwrap_or_default();
        Ok((Quoted { inner, escaped }, end))
    }

    /// Also tells whether the string holds an escape.
    #[inline(always)]
    fn string(&self, at: usize) -> Result<(usize, bool), Error> {
        let at = self.plain_run(at + 1);
        match self.byte(at) {
            b'"' => Ok((at + 1, false)),
            _ => Ok((self.escaped_string(at)?, true)),
        }
    }

    fn escaped_string(&self, mut at: usize) -> Scanned {
        loop {
            at = match &self.text.as_bytes()[at..] {
                [b'"', ..] => return Ok(at + 1),
                [b'\\', b'u', a, b, c, d, ..] if are_hex([*a, *b, *c, *d]) => at + 6,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => at + 2,
                [b'\\', ..] => return Err(self.fault(at, Fault::Escape)),
                [] | [..b' ', ..] => return Err(self.fault(at, Fault::Control)),
                _ => self.plain_run(at),
            }
        }
    }

    /// The position of the next quote, backslash or control character, eight bytes at a time.
    #[inline(always)]
    fn plain_run(&self, mut at: usize) -> usize {
        const ONES: u64 = u64::MAX / 255;
        let bytes = self.text.as_bytes();
        while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*chunk);
            // Flipping bit 1 moves the quote to 0x20, next to the control characters.
            let quote_or_control = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
            let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
            let hits = (quote_or_control | backslash) & !word & (ONES * 0x80);
            if hits != 0 {
                return at + hits.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        while !matches!(self.byte(at), b'"' | b'\\' | ..b' ') {
            at += 1;
        }
        at
    }

    fn number(&self, start: usize) -> Scanned {
        let digits = |from: usize| match (from..).find(|&at| !self.byte(at).is_ascii_digit()) {
            Some(end) if end > from => Ok(end),
            _ => Err(self.fault(from, Fault::Expected("a digit"))),
        };
        let mut at = start + usize::from(self.byte(start) == b'-');
        at = if self.byte(at) == b'0' { at + 1 } else { digits(at)? };
        if self.byte(at) == b'.' {
            at = digits(at + 1)?;
        }
        if matches!(self.byte(at), b'e' | b'E') {
            at = digits(at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-')))?;
        }
        if at - start > MAX_NUMBER_LENGTH {
            return Err(self.fault(start, Fault::LongNumber));
        }
        Ok(at)
    }

    #[cold]
    fn fault(&self, position: usize, fault: Fault) -> Error {
        Error { position, fault: if position < self.text.len() { fault } else { Fault::Truncated } }
    }
}

/// A table, because branching on digit or letter is mispredicted on every other digit.
#[inline(always)]
fn are_hex(digits: [u8; 4]) -> bool {
    static HEX: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 256 {
            table[byte] = (byte as u8).is_ascii_hexdigit();
            byte += 1;
        }
        table
    };
    digits.iter().fold(true, |all, &digit| all & HEX[usize::from(digit)])
}

/// What stands between the quotes of a valid string.
#[derive(Clone, Copy)]
pub(crate) struct Quoted<'a> {
    inner: &'a str,
    escaped: bool,
}

impl<'a> Quoted<'a> {
    #[inline(always)]
    pub fn is(self, text: &str) -> bool {
        if self.escaped { unescape(self.inner) == text } else { self.inner == text }
    }

    #[inline(always)]
    pub fn decode(self) -> Cow<'a, str> {
        if self.escaped { Cow::Owned(unescape(self.inner)) } else { Cow::Borrowed(self.inner) }
    }
}

/// Half a surrogate pair, which JSON allows and UTF-8 cannot hold, becomes U+FFFD.
fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(backslash) = rest.bytes().position(|byte| byte == b'\\') {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        if rest.starts_with("\\u") {
            let units = std::iter::from_fn(|| {
                let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
                rest = after;
                let nibbles =
                    digits.bytes().map(|digit| u16::from((digit & 15) + 9 * (digit >> 6)));
                Some(nibbles.fold(0, |unit, nibble| unit << 4 | nibble))
            });
            text.extend(char::decode_utf16(units).map(|c| c.unwrap_or('\u{fffd}')));
        } else {
            text.push(escaped_char(rest.as_bytes()[1].into()));
            rest = &rest[2..];
        }
    }
    text + rest
}

/// The character that a backslash and `letter` stand for.
pub(crate) fn escaped_char(letter: char) -> char {
    match letter {
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        itself => itself,
    }
}
