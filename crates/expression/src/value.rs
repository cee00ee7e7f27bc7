use std::borrow::Cow;

use base64::prelude::*;
use uuid::Uuid;

use crate::json::{self, Scanner};
use crate::{EvalError, Number};

/// The most bytes that a computed text, list or map may hold.
const MAX_RESULT: usize = 16 << 20;

/// What a value counts for besides its text.
pub(crate) const ITEM_WEIGHT: usize = 8;

/// What an expression gives. It borrows from the message and the expression where it can.
#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number<'a>),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// A header of that Java class, which hashes unlike its text.
    Uuid(Uuid),
    /// An object or array of the input.
    Json(Json<'a>),
    List(Vec<Value<'a>>),
    Map(Entries<'a>),
}

/// The members of a map, in order. No name is repeated.
pub type Entries<'a> = Vec<(Cow<'a, str>, Value<'a>)>;

/// The text of a valid JSON object or array, with no white space around it.
#[derive(Clone, Debug)]
pub struct Json<'a> {
    pub(crate) text: Cow<'a, str>,
    /// An array's elements, if the pass that validated it noted them.
    pub(crate) elements: Option<Box<[Value<'a>]>>,
}

impl Json<'_> {
    pub(crate) fn is_array(&self) -> bool {
        self.text.starts_with('[')
    }
}

impl<'a> Value<'a> {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Booleans only: the text `true` is not one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(bool) = self { Some(*bool) } else { None }
    }

    /// Numbers only. One beyond the range of `f64` is infinite.
    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number.to_f64()) } else { None }
    }

    /// Text only.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The value as a record holds it: text unquoted, JSON of the input byte for byte, computed
    /// lists and maps as compact JSON, with any bytes in them as Base64. Null is Kafka's null.
    pub fn to_payload(&self) -> Option<Cow<'_, [u8]>> {
        Some(match self {
            Self::Null => return None,
            Self::Bytes(bytes) => Cow::Borrowed(bytes),
            Self::Text(text)
            | Self::Number(Number::Written(text))
            | Self::Json(Json { text, .. }) => text.as_bytes().into(),
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Uuid(uuid) => uuid.to_string().into_bytes().into(),
            Self::Bool(_) | Self::List(_) | Self::Map(_) => self.to_json().into_bytes().into(),
        })
    }

    /// What a splitter emits: a list or array one level deep, nothing for null, else the value.
    pub fn into_elements(self) -> Vec<Self> {
        match self {
            Self::Null => Vec::new(),
            Self::List(elements) => elements,
            Self::Json(Json { elements: Some(elements), .. }) => elements.into(),
            Self::Json(json) if json.is_array() => {
                let list =
                    derive(json.text, |text| json::read(text, Scanner::elements).map(Value::List));
                list.expect(VALID).into_elements()
            }
            other => vec![other],
        }
    }

    /// A copy that outlives the message.
    pub fn into_owned(self) -> Value<'static> {
        let own = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Value::Null,
            Self::Bool(bool) => Value::Bool(bool),
            Self::Number(number) => Value::Number(number.into_owned()),
            Self::Text(text) => Value::Text(own(text)),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Self::Uuid(uuid) => Value::Uuid(uuid),
            Self::Json(json) => Value::Json(Json { text: own(json.text), elements: None }),
            Self::List(list) => Value::List(list.into_iter().map(Self::into_owned).collect()),
            Self::Map(map) => Value::Map(
                map.into_iter().map(|(name, value)| (own(name), value.into_owned())).collect(),
            ),
        }
    }

    pub(crate) fn is_list(&self) -> bool {
        matches!(self, Self::List(_)) || matches!(self, Self::Json(json) if json.is_array())
    }

    /// The members of a map or object, one level deep. Anything else has none.
    pub(crate) fn into_entries(self) -> Entries<'a> {
        match self {
            Self::Map(entries) => entries,
            Self::Json(json) if !json.is_array() => {
                let map = derive(json.text, |text| {
                    json::read(text, |scanner, place| scanner.entries(place, |p| scanner.value(p)))
                        .map(Value::Map)
                });
                map.expect(VALID).into_entries()
            }
            _ => Vec::new(),
        }
    }

    /// How an error message speaks of the value.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::Bytes(_) => "bytes (new String(…) makes them text)",
            Self::Uuid(_) => "a UUID",
            _ if self.is_list() => "a list",
            _ => "an object",
        }
    }

    /// About the bytes that the value takes as a payload.
    pub(crate) fn weight(&self) -> usize {
        ITEM_WEIGHT
            + match self {
                Self::List(list) => list.iter().map(Self::weight).sum(),
                Self::Map(map) => map.iter().map(|(name, value)| name.len() + value.weight()).sum(),
                _ => self.to_payload().map_or(0, |payload| payload.len()),
            }
    }

    /// The value with JSON text turned into lists and maps, all the way down.
    pub(crate) fn expanded(&self) -> Cow<'_, Value<'_>> {
        match self {
            Self::Json(json) => Cow::Owned(json::read(&json.text, Scanner::tree).expect(VALID)),
            other => Cow::Borrowed(other),
        }
    }

    /// Compact JSON, with any bytes in it as Base64.
    pub fn to_json(&self) -> String {
        let mut out = Vec::new();
        self.write_json(&mut out);
        String::from_utf8(out).expect("JSON is UTF-8")
    }

    /// JSON that is computed on. Each printing escapes the last, so a chain of them could double
    /// a text at every step.
    pub(crate) fn to_bounded_json(&self) -> Result<String, EvalError> {
        let json = self.to_json();
        if matches!(self, Self::List(_) | Self::Map(_)) {
            check_size(json.len())?;
        }
        Ok(json)
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        let quote = |text: &str, out: &mut Vec<u8>| {
            serde_json::to_writer(out, text).expect("a vector takes any write");
        };
        match self {
            Self::Null => out.extend(b"null"),
            Self::Bool(bool) => out.extend(bool.to_string().bytes()),
            Self::Number(Number::Double(double)) if !double.is_finite() => {
                quote(&Number::Double(*double).to_string(), out);
            }
            Self::Number(number) => out.extend(number.to_string().bytes()),
            Self::Text(text) => quote(text, out),
            Self::Bytes(bytes) => quote(&BASE64_STANDARD.encode(bytes), out),
            Self::Uuid(uuid) => quote(&uuid.to_string(), out),
            Self::Json(json) => _ = json::compact(json.text.as_bytes(), out),
            Self::List(list) => write_all(b"[]", list, out, Self::write_json),
            Self::Map(map) => write_all(b"{}", map, out, |(name, value), out| {
                quote(name, out);
                out.push(b':');
                value.write_json(out);
            }),
        }
    }
}

const VALID: &str = "a Json is made only of validated text";

pub(crate) fn check_size(bytes: usize) -> Result<(), EvalError> {
    if bytes > MAX_RESULT {
        return Err(EvalError(format!("the result is larger than {} MiB", MAX_RESULT >> 20)));
    }
    Ok(())
}

/// Takes a value out of text, copying it only if the text is a temporary.
#[inline]
pub(crate) fn derive<'a, E>(
    text: Cow<'a, str>,
    take: impl FnOnce(&str) -> Result<Value<'_>, E>,
) -> Result<Value<'a>, E> {
    match text {
        Cow::Borrowed(text) => take(text),
        Cow::Owned(text) => Ok(take(&text)?.into_owned()),
    }
}

fn write_all<T>(
    brackets: &[u8; 2],
    items: &[T],
    out: &mut Vec<u8>,
    write: impl Fn(&T, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for (index, item) in items.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write(item, out);
    }
    out.push(brackets[1]);
}
