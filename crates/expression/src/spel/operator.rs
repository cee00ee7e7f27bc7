//! Binary operators, and the conversions that SpEL makes for them.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::eval::{Evaluated, misapplied};
use crate::number::Arithmetic;
use crate::value::check_size;
use crate::{EvalError, Number, Value};

#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Equal,
    NotEqual,
    Ordered(fn(Ordering) -> bool),
    Arithmetic(Arithmetic),
}

impl Operator {
    pub fn apply<'a>(self, left: Value<'a>, right: Value<'a>) -> Evaluated<'a> {
        match self {
            Self::Equal => Ok(Value::Bool(equal(&left, &right))),
            Self::NotEqual => Ok(Value::Bool(!equal(&left, &right))),
            Self::Ordered(wanted) => Ok(Value::Bool(order(&left, &right)?.is_some_and(wanted))),
            Self::Arithmetic(operation) => calculate(operation, left, right),
        }
    }
}

fn equal(left: &Value<'_>, right: &Value<'_>) -> bool {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) => a.compare(b).is_some_and(Ordering::is_eq),
        _ => left.equals(right),
    }
}

fn order(left: &Value<'_>, right: &Value<'_>) -> Result<Option<Ordering>, EvalError> {
    Ok(Some(match (left, right) {
        (Value::Number(a), Value::Number(b)) => return Ok(a.compare(b)),
        (Value::Text(a), Value::Text(b)) => a.encode_utf16().cmp(b.encode_utf16()),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Null, _) | (_, Value::Null) => right.is_null().cmp(&left.is_null()),
        _ => {
            return Err(EvalError(format!("cannot compare {} with {}", left.kind(), right.kind())));
        }
    }))
}

fn calculate<'a>(operation: Arithmetic, left: Value<'a>, right: Value<'a>) -> Evaluated<'a> {
    match (operation, &left, &right) {
        (_, Value::Number(a), Value::Number(b)) => a.apply(operation, b).map(Value::Number),
        (Arithmetic::Add, Value::Text(_), _) | (Arithmetic::Add, _, Value::Text(_)) => {
            concatenate(stringify(left)?, &stringify(right)?)
        }
        (Arithmetic::Multiply, Value::Text(text), Value::Number(times))
            if let Number::Int(times @ 0..) = times.typed() =>
        {
            check_size(text.len().saturating_mul(times as usize))?;
            Ok(Value::Text(text.repeat(times as usize).into()))
        }
        _ => {
            let (left, right) = (left.kind(), right.kind());
            Err(EvalError(format!("no such arithmetic on {left} and {right}")))
        }
    }
}

pub(super) fn concatenate<'a>(left: Cow<'_, str>, right: &str) -> Evaluated<'a> {
    check_size(left.len() + right.len())?;
    Ok(Value::Text((left.into_owned() + right).into()))
}

/// Spring's conversion to a string, which joins a list with commas.
pub(super) fn stringify(value: Value<'_>) -> Result<Cow<'_, str>, EvalError> {
    if !value.is_list() {
        return to_string(value);
    }
    let list = if let Value::Json(_) = value { value.expanded().into_owned() } else { value };
    let elements = list.into_elements().into_iter().map(stringify);
    Ok(elements.collect::<Result<Vec<_>, _>>()?.join(",").into())
}

/// Java's `toString`, except that lists and objects are JSON.
pub(super) fn to_string(value: Value<'_>) -> Result<Cow<'_, str>, EvalError> {
    Ok(match value {
        Value::Text(text) => text,
        Value::Number(number) => number.typed().to_string().into(),
        Value::Uuid(uuid) => uuid.to_string().into(),
        Value::Bytes(_) => return Err(misapplied("conversion to text", &value)),
        other => other.to_bounded_json()?.into(),
    })
}

/// A condition. Spring takes some words for booleans.
pub(super) fn truth(value: &Value<'_>) -> Result<bool, EvalError> {
    let word = value.as_str().unwrap_or_default().trim_ascii();
    let is_among = |words: [&str; 4]| words.iter().any(|other| word.eq_ignore_ascii_case(other));
    match value.as_bool() {
        Some(bool) => Ok(bool),
        None if is_among(["true", "on", "yes", "1"]) => Ok(true),
        None if is_among(["false", "off", "no", "0"]) => Ok(false),
        None => Err(EvalError(format!("a condition must be a boolean, not {}", value.kind()))),
    }
}
