//! Jayway's filters. RFC 9535's, and so `jsonpath-rust`'s, would answer differently: they look
//! inside an object where Jayway tests it, and never take `1` for `'1'`.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::{Path, container};
use crate::Value;
use crate::number::compare_decimals;
use crate::pattern::Whole;

#[derive(Clone, Debug)]
pub(super) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Operand),
    Matches(Operand, Whole),
    Relation(Box<(Operand, Relation, Operand)>),
}

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Literal(Value<'static>),
    /// A definite path from `@`.
    Current(Path),
    /// A definite path from `$`.
    Root(Path),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Relation {
    Equal,
    Identical,
    Ordered(fn(Ordering) -> bool),
    In,
    Contains,
    Size,
    Empty,
    SubsetOf,
    AnyOf,
    NoneOf,
}

/// `None` rejects the candidate whatever surrounds the test, as an exception does in Jayway.
type Verdict = Option<bool>;

impl Filter {
    pub fn retain<'a>(&self, candidates: Vec<Value<'a>>, document: &str) -> Vec<Value<'a>> {
        let verdicts = self.judge(&candidates, document);
        let judged = candidates.into_iter().zip(verdicts);
        judged.filter(|(_, verdict)| *verdict == Some(true)).map(|(value, _)| value).collect()
    }

    /// All candidates are judged together, so that a path from `$` is followed only once.
    fn judge(&self, candidates: &[Value<'_>], document: &str) -> Vec<Verdict> {
        let each = |operand: &Operand, test: &dyn Fn(Option<&Value<'_>>) -> bool| {
            let values = operand.values(candidates, document);
            let verdicts = values.iter().map(|value| Some(test(value.as_ref())));
            verdicts.collect::<Vec<_>>().into_iter().cycle().take(candidates.len()).collect()
        };
        match self {
            Self::Any(parts) | Self::All(parts) => {
                let undecided = Some(matches!(self, Self::All(_)));
                parts.iter().fold(vec![undecided; candidates.len()], |so_far, part| {
                    let pairs = so_far.into_iter().zip(part.judge(candidates, document));
                    pairs.map(|(old, new)| if old == undecided { new } else { old }).collect()
                })
            }
            Self::Not(inner) => {
                inner.judge(candidates, document).into_iter().map(|v| Some(!v?)).collect()
            }
            Self::Exists(operand) => each(operand, &|value| value.is_some()),
            Self::Matches(operand, pattern) => each(operand, &|value| match value {
                Some(list) if list.is_list() => {
                    elements(list).iter().any(|v| pattern.matches(&spelling(v)))
                }
                Some(value) => pattern.matches(&spelling(value)),
                None => pattern.matches(""),
            }),
            Self::Relation(parts) => {
                let (left, relation, right) = &**parts;
                let [left, right] = [left, right].map(|side| side.values(candidates, document));
                let pairs = left.iter().cycle().zip(right.iter().cycle()).take(candidates.len());
                pairs.map(|(left, right)| relation.holds(left.as_ref(), right.as_ref())).collect()
            }
        }
    }
}

impl Operand {
    /// A value for each candidate, or one that stands for them all. `None` is a missing one.
    fn values<'a>(&self, candidates: &[Value<'a>], document: &'a str) -> Vec<Option<Value<'a>>> {
        let find = |path: &Path, text| path.find(text).ok().flatten();
        match self {
            Self::Literal(value) => vec![Some(value.clone())],
            Self::Root(path) => {
                vec![find(path, document).map(|v| v.expanded().into_owned().into_owned())]
            }
            Self::Current(path) => candidates
                .iter()
                .map(|candidate| match container(candidate) {
                    Some(text) => find(path, text),
                    None if !path.head.is_empty() => None,
                    None if path.rest.is_empty() => Some(candidate.clone()),
                    // The length of a scalar.
                    None => Some(Value::Null),
                })
                .collect(),
        }
    }
}

impl Relation {
    fn holds(self, left: Option<&Value<'_>>, right: Option<&Value<'_>>) -> Verdict {
        let is_container = |value: &Value<'_>| value.is_list() || container(value).is_some();
        match self {
            Self::In => _ = right.filter(|right| is_container(right))?,
            Self::SubsetOf | Self::AnyOf | Self::NoneOf => {
                _ = left.filter(|left| is_container(left))?
            }
            _ => {}
        }
        let (Some(left), Some(right)) = (left, right) else { return Some(false) };
        let among = |value: &Value<'_>, list: &Value<'_>| {
            !is_container(value)
                && elements(list).iter().any(|element| loosely_equal(value, element))
        };
        let size = || match left {
            Value::Text(text) => Some(text.encode_utf16().count()),
            _ => left.is_list().then(|| elements(left).len()),
        };
        Some(match (self, left, right) {
            (Self::Equal, ..) => loosely_equal(left, right),
            (Self::Identical, ..) => left.kind() == right.kind() && loosely_equal(left, right),
            (Self::Ordered(wanted), Value::Number(a), Value::Number(b)) => {
                compare_decimals(&a.to_string(), &b.to_string()).is_some_and(wanted)
            }
            (Self::Ordered(wanted), Value::Text(a), Value::Text(b)) => {
                wanted(a.encode_utf16().cmp(b.encode_utf16()))
            }
            (Self::Ordered(_), ..) => false,
            (Self::In, ..) => among(left, right),
            (Self::Contains, Value::Text(text), Value::Text(part)) => text.contains(&**part),
            (Self::Contains, ..) => among(right, left),
            (Self::Size, ..) => size().is_some_and(|size| right.as_f64() == Some(size as f64)),
            (Self::Empty, ..) => size().is_some_and(|size| right.as_bool() == Some(size == 0)),
            (Self::SubsetOf | Self::AnyOf | Self::NoneOf, ..) if !left.is_list() => false,
            (Self::SubsetOf, ..) => elements(left).iter().all(|value| among(value, right)),
            (Self::AnyOf, ..) => elements(left).iter().any(|value| among(value, right)),
            (Self::NoneOf, ..) => !elements(left).iter().any(|value| among(value, right)),
        })
    }
}

/// The left side decides whether a number and a string compare as numbers or as text.
fn loosely_equal(left: &Value<'_>, right: &Value<'_>) -> bool {
    match (left, right) {
        (Value::Number(_), Value::Number(_) | Value::Text(_)) => {
            compare_decimals(&spelling(left), &spelling(right)).is_some_and(Ordering::is_eq)
        }
        (Value::Text(text), Value::Number(_)) => *text == spelling(right),
        _ => left.equals(right),
    }
}

/// A scalar as text. Jayway takes anything else for the empty string.
fn spelling<'v>(value: &'v Value<'_>) -> Cow<'v, str> {
    match value {
        Value::Text(text) => Cow::Borrowed(text),
        Value::Number(_) | Value::Bool(_) => value.to_json().into(),
        _ => "".into(),
    }
}

fn elements<'v, 'a>(value: &'v Value<'a>) -> Cow<'v, [Value<'a>]> {
    match value {
        Value::List(list) => list.into(),
        array if array.is_list() => array.clone().into_elements().into(),
        _ => Vec::new().into(),
    }
}
