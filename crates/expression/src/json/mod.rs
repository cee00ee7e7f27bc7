//! JSON read in place. Every function checks the whole document against RFC 8259 before it
//! succeeds; only a leading byte order mark is tolerated.

mod scan;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use scan::{MAX_DEPTH, MAX_NUMBER_LENGTH, Place, Read, Scanned, Scanner, escaped_char};

use crate::Value;

/// Why bytes are not the JSON that was asked for. It quotes nothing of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid JSON at byte {position}: {fault}")]
pub struct Error {
    position: usize,
    fault: Fault,
}

impl Error {
    /// The offset of the fault, from 0.
    pub fn position(&self) -> usize {
        self.position
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Fault {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("the text ends too soon")]
    Truncated,
    #[error("more text follows the value")]
    Trailing,
    #[error("not UTF-8")]
    Encoding,
    #[error("a malformed escape")]
    Escape,
    #[error("a control character in a string")]
    Control,
    #[error("nested more than {MAX_DEPTH} deep")]
    Depth,
    #[error("a number of more than {MAX_NUMBER_LENGTH} characters")]
    LongNumber,
}

/// A member of the top-level object.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    pub name: Cow<'a, str>,
    pub value: Value<'a>,
    /// Where the value's bytes lie in the document.
    pub span: Range<usize>,
}

/// The document as a value.
pub fn parse(bytes: &[u8]) -> Result<Value<'_>, Error> {
    read(utf8(bytes)?, Scanner::value)
}

/// The elements of a top-level array.
pub fn array_elements(bytes: &[u8]) -> Result<Vec<Value<'_>>, Error> {
    read(utf8(bytes)?, Scanner::elements)
}

/// Visits the members of a top-level object, repeated names included, and returns the index of
/// its closing brace. `visit` may be called before a later fault is found. Only a name or a
/// string value that holds an escape is copied.
pub fn members<'a>(bytes: &'a [u8], mut visit: impl FnMut(Member<'a>)) -> Result<usize, Error> {
    let scanner = Scanner::new(utf8(bytes)?);
    let end = scanner.document(|place| {
        scanner.object(place, |name, place| {
            let (value, end) = scanner.value(place)?;
            visit(Member { name: name.decode(), value, span: place.at..end });
            Ok(end)
        })
    })?;
    Ok(end - 1)
}

/// If `bytes` are JSON, appends them without the white space between tokens and returns true.
/// Otherwise `out` is left as it was.
pub fn compact(bytes: &[u8], out: &mut Vec<u8>) -> bool {
    let Ok(scanner) = utf8(bytes).map(Scanner::new) else { return false };
    let mut start = 0;
    let end = scanner.document(|place| {
        start = place.at;
        scanner.skip(place)
    });
    end.map(|end| scanner.append_compact(start, end, out)).is_ok()
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    simdutf8::compat::from_utf8(bytes)
        .map_err(|error| Error { position: error.valid_up_to(), fault: Fault::Encoding })
}

/// Reads a whole document with one of the scanner's rules.
pub(crate) fn read<'a, T: Default>(
    text: &'a str,
    rule: impl FnOnce(&Scanner<'a>, Place) -> Read<T>,
) -> Result<T, Error> {
    let scanner = Scanner::new(text);
    let mut result = T::default();
    scanner.document(|place| {
        let end;
        (result, end) = rule(&scanner, place)?;
        Ok(end)
    })?;
    Ok(result)
}
