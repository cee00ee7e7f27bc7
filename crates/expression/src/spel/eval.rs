use ferroflow_message::Message;

use super::method::{integer, substring, text_length};
use super::operator::{stringify, truth};
use super::{Node, Operator, Start, Step, message};
use crate::path::Path;
use crate::value::{check_size, derive};
use crate::{EvalError, Json, Number, Value, json};

pub(super) type Evaluated<'a> = Result<Value<'a>, EvalError>;

impl Node {
    pub fn evaluate<'a>(&'a self, message: Message<'a>) -> Evaluated<'a> {
        let (mut value, steps) = match (&self.start, &self.steps[..], message.payload) {
            // The hot path: JSON is read alike from text and bytes, so the content type is moot.
            (Start::Payload, [Step::JsonPath(path), rest @ ..], Some(payload)) => {
                (path.select(json::utf8(payload)?)?, rest)
            }
            (_, steps, _) => match self.header() {
                Some((name, required)) => match message::get(message, name) {
                    None if required => return Err(no_member(name)),
                    header => (header.unwrap_or_default(), &steps[1..]),
                },
                None => (self.start.evaluate(message)?, steps),
            },
        };
        for step in steps {
            value = step.apply(value, message)?;
        }
        Ok(value)
    }

    /// The one header that the node starts from, and whether its absence is an error.
    pub(super) fn header(&self) -> Option<(&str, bool)> {
        match (&self.start, self.steps.first()?) {
            (Start::Headers, Step::Property(name, _)) => Some((name, true)),
            (Start::Headers, Step::Index(key)) => Some((key.literal_text()?, false)),
            _ => None,
        }
    }
}

impl Start {
    fn evaluate<'a>(&'a self, message: Message<'a>) -> Evaluated<'a> {
        let mut size = 0;
        let mut item = |node: &'a Node| {
            let value = node.evaluate(message)?;
            size += value.weight();
            check_size(size).map(|()| value)
        };
        Ok(match self {
            Self::Literal(Value::Text(text)) => Value::Text(text.as_ref().into()),
            Self::Literal(scalar) => scalar.clone(),
            Self::Payload => message::payload(message),
            Self::Headers => Value::Map(message::all(message)),
            Self::List(nodes) => Value::List(nodes.iter().map(item).collect::<Result<_, _>>()?),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, node)| item(node).map(|v| (key.into(), v)));
                Value::Map(entries.collect::<Result<_, _>>()?)
            }
        })
    }
}

impl Step {
    fn apply<'a>(&'a self, value: Value<'a>, message: Message<'a>) -> Evaluated<'a> {
        let evaluate = |node: &'a Node| node.evaluate(message);
        Ok(match (self, value) {
            (Self::Property(name, path), value) => property(value, name, path)?,
            (Self::Index(key), value) => index(value, &evaluate(key)?)?,
            (Self::Call(method, nodes), value) => {
                let argument = |index| nodes.get(index).map(evaluate).transpose();
                method.call(value, argument(0)?, argument(1)?)?
            }
            (Self::Split(separator), Value::Text(text)) => derive(text, |text| {
                let pieces = separator.split(text)?.into_iter();
                Ok::<_, EvalError>(Value::List(
                    pieces.map(|piece| Value::Text(text[piece].into())).collect(),
                ))
            })?,
            (Self::Split(_), other) => return Err(misapplied("split()", &other)),
            (Self::Matches(pattern), Value::Text(text)) => Value::Bool(pattern.matches(&text)),
            (Self::Matches(_), other) => return Err(misapplied("matches", &other)),
            (Self::JsonPath(path), value) => json_path(value, path)?,
            (Self::UnlessNull(_) | Self::Stringify, Value::Null) => Value::Null,
            (Self::UnlessNull(step), value) => step.apply(value, message)?,
            (Self::Stringify, value) => Value::Text(stringify(value)?),
            (Self::Sign(sign), number @ Value::Number(_)) => {
                Operator::Arithmetic(*sign).apply(Value::Number(Number::Int(0)), number)?
            }
            (Self::Sign(_), other) => return Err(misapplied("a sign", &other)),
            (Self::Not, value) => Value::Bool(!truth(&value)?),
            (Self::Binary(operator, right), left) => operator.apply(left, evaluate(right)?)?,
            (Self::And(right), left) => Value::Bool(truth(&left)? && truth(&evaluate(right)?)?),
            (Self::Or(right), left) => Value::Bool(truth(&left)? || truth(&evaluate(right)?)?),
            (Self::Default(node), value) if value.is_null() || value.as_str() == Some("") => {
                evaluate(node)?
            }
            (Self::Default(_), value) => value,
            (Self::Choose(yes, no), value) => evaluate(if truth(&value)? { yes } else { no })?,
        })
    }
}

fn json_path<'a>(document: Value<'a>, path: &Path) -> Evaluated<'a> {
    match document {
        Value::Null => Err(misapplied("#jsonPath", &document)),
        Value::Text(text) => derive(text, |text| path.select(text)),
        Value::Json(json) => derive(json.text, |text| path.select(text)),
        Value::Bytes(bytes) => Ok(path.select(json::utf8(&bytes)?)?.into_owned()),
        computed => derive(computed.to_bounded_json()?.into(), |text| path.select(text)),
    }
}

/// Text is read as JSON. Unless it is an object, `bytes` and `length` are the Java string's.
fn property<'a>(value: Value<'a>, name: &str, path: &Path) -> Evaluated<'a> {
    let count = |count: usize| Ok(Value::Number(Number::Int(count as i32)));
    let is_object = |text: &str| json::members(text.as_bytes(), drop).is_ok();
    match (value, name) {
        (Value::Text(text), "bytes") if !is_object(&text) => {
            Ok(Value::Bytes(text.into_owned().into_bytes().into()))
        }
        (Value::Text(text), "length") if !is_object(&text) => count(text_length(&text)),
        (list, "length") if list.is_list() => count(list.into_elements().len()),
        (Value::Text(text) | Value::Json(Json { text, .. }), _) => {
            derive(text, |text| match path.find(text)? {
                Some(member) => Ok(member),
                None if text.trim_ascii_end().ends_with(']') => {
                    Err(misapplied(&format!(".{name}"), &Value::List(Vec::new())))
                }
                None => Ok(Value::Null),
            })
        }
        (map @ Value::Map(_), _) => member(map, name).ok_or_else(|| no_member(name)),
        (other, _) => Err(misapplied(&format!(".{name}"), &other)),
    }
}

fn index<'a>(value: Value<'a>, key: &Value<'_>) -> Evaluated<'a> {
    match value {
        Value::Text(_) if key.as_str().is_some() && integer(key).is_err() => {
            Err(EvalError("['name'] does not apply to text; use .name or #jsonPath".into()))
        }
        Value::Text(text) => {
            let at = integer(key)?;
            substring(&text, at, Some(at.saturating_add(1)))
        }
        list if list.is_list() => {
            let (mut elements, at) = (list.into_elements(), integer(key)? as isize);
            let length = elements.len();
            match usize::try_from(at).ok().or(length.checked_add_signed(at)) {
                Some(at) if at < length => Ok(elements.swap_remove(at)),
                _ => Err(EvalError(format!("index {at} is outside a list of {length}"))),
            }
        }
        Value::Map(_) | Value::Json(_) => {
            Ok(key.as_str().and_then(|name| member(value, name)).unwrap_or_default())
        }
        other => Err(misapplied("[…]", &other)),
    }
}

fn member<'a>(object: Value<'a>, wanted: &str) -> Option<Value<'a>> {
    object.into_entries().into_iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
}

fn no_member(name: &str) -> EvalError {
    EvalError(format!("there is no {name}; ['{name}'] would give null instead"))
}

pub(super) fn misapplied(operation: &str, value: &Value<'_>) -> EvalError {
    EvalError(format!("{operation} does not apply to {}", value.kind()))
}
