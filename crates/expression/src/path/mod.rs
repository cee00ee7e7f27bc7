//! JSONPath with Jayway's meaning. Whatever selects a value, it is the input's own bytes.

mod filter;
mod parse;
mod raw;
mod tree;

use std::borrow::Cow;

use filter::Filter;
use jsonpath_rust::parser::model::{JpQuery, Segment};
use raw::Selector;

use crate::{EvalError, Json, Number, Value};

#[derive(Clone, Debug)]
pub(crate) struct Path {
    source: String,
    /// The leading names, indexes and wildcards, which are all that most paths have.
    head: Vec<Selector>,
    rest: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Select(Selector),
    /// `..` and its selector.
    Descend(Segment),
    /// A slice, or a union of indexes.
    Elements(Segment),
    /// A union of names, before the end of the path.
    Members(Segment),
    /// A union of names at the end of the path, which gives one object.
    Merge(Vec<String>),
    Filter(Filter),
    Length,
}

impl Path {
    /// The path to a top-level member.
    pub fn member(name: &str) -> Self {
        Self { source: name.into(), head: vec![Selector::Name(name.into())], rest: Vec::new() }
    }

    pub fn is_root(&self) -> bool {
        self.head.is_empty() && self.rest.is_empty()
    }

    /// A definite path gives its value, and any other the list of its matches.
    pub fn select<'a>(&self, document: &'a str) -> Result<Value<'a>, EvalError> {
        self.find(document)?
            .filter(|_| document.trim_start_matches('\u{feff}').trim_ascii() != "null")
            .ok_or_else(|| EvalError(format!("the JSON has nothing at {}", self.source)))
    }

    /// `None` where Jayway says that the path is not found.
    pub fn find<'a>(&self, document: &'a str) -> Result<Option<Value<'a>>, EvalError> {
        let raw::Selection { mut values, missed } = raw::select(&self.head, document)?;
        let mut definite = !self.head.contains(&Selector::Wildcard);
        if missed {
            return Ok(None);
        }
        for step in &self.rest {
            let (fitting, unfit): (Vec<_>, Vec<_>) = values.into_iter().partition(|v| step.fits(v));
            if definite && !unfit.is_empty() {
                return Ok(None);
            }
            values = step.apply(fitting, document)?;
            definite &= step.is_definite();
        }
        Ok(if definite { values.pop() } else { Some(Value::List(values)) })
    }
}

impl Step {
    fn is_definite(&self) -> bool {
        matches!(
            self,
            Self::Select(Selector::Name(_) | Selector::Index(_)) | Self::Merge(_) | Self::Length
        )
    }

    /// Whether the step can be taken from this kind of value.
    fn fits(&self, value: &Value<'_>) -> bool {
        match self {
            Self::Select(_) | Self::Descend(_) | Self::Length => true,
            Self::Elements(_) => value.is_list(),
            Self::Members(_) | Self::Merge(_) => container(value).is_some() && !value.is_list(),
            Self::Filter(_) => container(value).is_some(),
        }
    }

    fn apply<'a>(
        &self,
        values: Vec<Value<'a>>,
        document: &'a str,
    ) -> Result<Vec<Value<'a>>, EvalError> {
        let values = values.into_iter();
        Ok(match self {
            Self::Select(selector) => {
                let mut found = Vec::new();
                for text in values.filter_map(|value| container(&value)) {
                    found.extend(raw::select(std::slice::from_ref(selector), text)?.values);
                }
                found
            }
            Self::Descend(segment) | Self::Elements(segment) | Self::Members(segment) => {
                let query = JpQuery::new(vec![segment.clone()]);
                let (mut found, mut size) = (Vec::new(), 0);
                for value in values {
                    if let Self::Descend(_) = self {
                        tree::check_depth(&value)?;
                    }
                    found.extend(tree::select(&query, value, &mut size)?);
                }
                found
            }
            Self::Merge(names) => values.map(|object| merge(object, names)).collect(),
            // An array offers its elements, and an object itself.
            Self::Filter(filter) => {
                filter.retain(values.flat_map(Value::into_elements).collect(), document)
            }
            Self::Length => values.map(length).collect(),
        })
    }
}

/// The text of an object or array. Along a path, every one is a slice of the document.
fn container<'a>(value: &Value<'a>) -> Option<&'a str> {
    match value {
        Value::Json(Json { text: Cow::Borrowed(text), .. }) => Some(text),
        _ => None,
    }
}

fn merge<'a>(object: Value<'a>, names: &[String]) -> Value<'a> {
    let mut members = object.into_entries();
    let take = |name: &String| {
        let index = members.iter().position(|(member, _)| member == name)?;
        Some(members.swap_remove(index))
    };
    Value::Map(names.iter().filter_map(take).collect())
}

fn length(value: Value<'_>) -> Value<'static> {
    Value::Number(Number::Int(match value {
        _ if value.is_list() => value.into_elements().len(),
        Value::Json(_) => value.into_entries().len(),
        _ => return Value::Null,
    } as i32))
}
