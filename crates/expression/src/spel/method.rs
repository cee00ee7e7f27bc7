//! Java's methods. Lengths and offsets count UTF-16 units.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::eval::{Evaluated, misapplied};
use super::operator::{concatenate, stringify, to_string};
use crate::value::check_size;
use crate::{EvalError, Number, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    Concat,
    Contains,
    Equals,
    Length,
    Replace,
    StartsWith,
    Substring,
    ToLowerCase,
    ToString,
    ToUpperCase,
    NewInteger,
    NewString,
}

/// Each method's name, and how many arguments it takes.
const METHODS: [(&str, Method, RangeInclusive<usize>); 12] = [
    ("concat", Method::Concat, 1..=1),
    ("contains", Method::Contains, 1..=1),
    ("equals", Method::Equals, 1..=1),
    ("length", Method::Length, 0..=0),
    ("replace", Method::Replace, 2..=2),
    ("startsWith", Method::StartsWith, 1..=1),
    ("substring", Method::Substring, 1..=2),
    ("toLowerCase", Method::ToLowerCase, 0..=0),
    ("toString", Method::ToString, 0..=0),
    ("toUpperCase", Method::ToUpperCase, 0..=0),
    ("new Integer", Method::NewInteger, 0..=0),
    ("new String", Method::NewString, 0..=0),
];

impl Method {
    pub fn named(wanted: &str) -> Option<(Self, RangeInclusive<usize>)> {
        METHODS.into_iter().find(|(name, ..)| *name == wanted).map(|(_, method, n)| (method, n))
    }

    pub fn call<'a>(
        self,
        target: Value<'a>,
        first: Option<Value<'a>>,
        second: Option<Value<'a>>,
    ) -> Evaluated<'a> {
        let first = first.unwrap_or_default();
        let int = |int| Value::Number(Number::Int(int));
        Ok(match (self, target) {
            (Self::Equals, target) if !target.is_null() => Value::Bool(target.equals(&first)),
            (Self::ToString, target) if !target.is_null() => Value::Text(to_string(target)?),
            (Self::Contains, list) if list.is_list() => {
                let wanted = first.expanded();
                Value::Bool(list.into_elements().iter().any(|element| element.equals(&wanted)))
            }
            (Self::NewString, Value::Bytes(bytes)) => {
                Value::Text(String::from_utf8_lossy_owned(bytes.into_owned()).into())
            }
            (Self::NewInteger, number @ Value::Number(_)) => int(integer(&number)?),
            (Self::Concat, Value::Text(text)) => concatenate(text, &self.text(first)?)?,
            (Self::Contains, Value::Text(text)) => Value::Bool(text.contains(&*self.text(first)?)),
            (Self::StartsWith, Value::Text(text)) => {
                Value::Bool(text.starts_with(&*self.text(first)?))
            }
            (Self::Length, Value::Text(text)) => int(text_length(&text) as i32),
            (Self::Replace, Value::Text(text)) => {
                replace(&text, &self.text(first)?, &self.text(second.unwrap_or_default())?)?
            }
            (Self::Substring, Value::Text(text)) => {
                substring(&text, integer(&first)?, second.as_ref().map(integer).transpose()?)?
            }
            (Self::ToLowerCase, Value::Text(text)) => Value::Text(text.to_lowercase().into()),
            (Self::ToUpperCase, Value::Text(text)) => Value::Text(text.to_uppercase().into()),
            (Self::NewInteger, Value::Text(text)) => {
                int(text.parse().map_err(|_| not_an_integer("the text"))?)
            }
            (Self::NewString, value @ (Value::Text(_) | Value::Number(_))) => {
                Value::Text(to_string(value)?)
            }
            (_, other) => return Err(misapplied(&format!("{}()", self.name()), &other)),
        })
    }

    fn text(self, argument: Value<'_>) -> Result<Cow<'_, str>, EvalError> {
        match argument {
            Value::Text(text) => Ok(text),
            // Spring converts an argument only for a parameter of the class String.
            _ if matches!(self, Self::Concat | Self::StartsWith) && !argument.is_null() => {
                stringify(argument)
            }
            _ => Err(EvalError(format!("{}() takes text, not {}", self.name(), argument.kind()))),
        }
    }

    fn name(self) -> &'static str {
        METHODS.iter().find(|(_, method, _)| *method == self).map_or("", |(name, ..)| name)
    }
}

pub(super) fn text_length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// Spring's conversion to an `int`, which drops a fraction.
pub(super) fn integer(value: &Value<'_>) -> Result<i32, EvalError> {
    let integer = match value {
        Value::Number(number) => i32::try_from(number.to_f64() as i64).ok(),
        Value::Text(text) => text.trim_ascii().parse().ok(),
        _ => None,
    };
    integer.ok_or_else(|| not_an_integer(value.kind()))
}

fn not_an_integer(what: &str) -> EvalError {
    EvalError(format!("expected a 32-bit integer, which {what} is not"))
}

pub(super) fn substring<'a>(text: &str, from: i32, to: Option<i32>) -> Evaluated<'a> {
    let length = text_length(text) as i32;
    let to = to.unwrap_or(length);
    if from < 0 || from > to || to > length {
        return Err(EvalError(format!("{from} to {to} is outside a text of length {length}")));
    }
    let units: Vec<u16> = text.encode_utf16().take(to as usize).skip(from as usize).collect();
    Ok(Value::Text(String::from_utf16_lossy(&units).into()))
}

fn replace<'a>(text: &str, old: &str, new: &str) -> Evaluated<'a> {
    // `str::replace` searches a byte at a time. Only an empty `old` is found within a character.
    let places =
        || memchr::memmem::find_iter(text.as_bytes(), old).filter(|at| text.is_char_boundary(*at));
    if new.len() > old.len() {
        check_size(text.len() + places().count().saturating_mul(new.len() - old.len()))?;
    }
    let (mut out, mut from) = (String::with_capacity(text.len()), 0);
    for at in places() {
        out.extend([&text[from..at], new]);
        from = at + old.len();
    }
    Ok(Value::Text((out + &text[from..]).into()))
}
