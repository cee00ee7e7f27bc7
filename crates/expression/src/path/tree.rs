//! `..`, slices and unions, served by `jsonpath-rust` on a tree of slices of the document.

use std::borrow::Cow;
use std::cell::OnceCell;

use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::query::js_path_process;
use jsonpath_rust::query::queryable::Queryable;

use super::container;
use crate::json::{Place, Scanner};
use crate::value::check_size;
use crate::{EvalError, Number, Value};

/// Each level that `..` descends reads again what lies below it.
const MAX_DESCENT: usize = 64;

pub(super) fn check_depth(value: &Value<'_>) -> Result<(), EvalError> {
    let start = Place { at: 0, room: MAX_DESCENT };
    match container(value).map(|text| Scanner::new(text).skip(start)) {
        Some(Err(_)) => {
            Err(EvalError(format!("the JSON under .. is nested more than {MAX_DESCENT} deep")))
        }
        _ => Ok(()),
    }
}

/// Adds the weight of the matches to `size`.
pub(super) fn select<'a>(
    query: &JpQuery,
    value: Value<'a>,
    size: &mut usize,
) -> Result<Vec<Value<'a>>, EvalError> {
    let root = Node::new(value);
    let found = js_path_process(query, &root).map_err(|error| EvalError(error.to_string()))?;
    // A union can name one value thousands of times, so each copy is weighed before it is made.
    let copy = |value: &Value<'a>| {
        *size += value.weight();
        check_size(*size).map(|()| value.clone())
    };
    found.iter().map(|found| &found.val.value).map(copy).collect()
}

/// A value, and its children once the query has asked for them.
#[derive(Clone, Debug, Default)]
struct Node<'a> {
    value: Value<'a>,
    children: OnceCell<(Vec<Cow<'a, str>>, Vec<Node<'a>>)>,
}

impl<'a> Node<'a> {
    fn new(value: Value<'a>) -> Self {
        Self { value, children: OnceCell::new() }
    }

    /// An array has no names.
    fn children(&self) -> &(Vec<Cow<'a, str>>, Vec<Self>) {
        self.children.get_or_init(|| match self.value.clone() {
            list if list.is_list() => {
                (Vec::new(), list.into_elements().into_iter().map(Self::new).collect())
            }
            other => other.into_entries().into_iter().map(|(name, v)| (name, Self::new(v))).unzip(),
        })
    }
}

impl Queryable for Node<'_> {
    fn get(&self, key: &str) -> Option<&Self> {
        let (names, nodes) = self.children();
        nodes.get(names.iter().position(|name| name == key)?)
    }

    fn as_array(&self) -> Option<&Vec<Self>> {
        self.value.is_list().then(|| &self.children().1)
    }

    /// The names are withheld. The library uses these only to spell the path of each descendant,
    /// so one long name above many values would take quadratic memory.
    fn as_object(&self) -> Option<Vec<(&str, &Self)>> {
        container(&self.value).filter(|_| !self.value.is_list())?;
        Some(self.children().1.iter().map(|node| ("", node)).collect())
    }

    fn as_str(&self) -> Option<&str> {
        self.value.as_str()
    }

    fn as_i64(&self) -> Option<i64> {
        if let Value::Number(number) = &self.value { number.to_i64() } else { None }
    }

    fn as_f64(&self) -> Option<f64> {
        self.value.as_f64()
    }

    fn as_bool(&self) -> Option<bool> {
        self.value.as_bool()
    }

    fn null() -> Self {
        Self::default()
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value.equals(&other.value)
    }
}

/// The conversions that `Queryable` demands.
macro_rules! node_from {
    ($($name:ident: $source:ty => $value:expr,)*) => {$(
        impl From<$source> for Node<'_> {
            fn from($name: $source) -> Self {
                Self::new($value)
            }
        }
    )*};
}

node_from! {
    text: &str => Value::Text(text.to_owned().into()),
    text: String => Value::Text(text.into()),
    bool: bool => Value::Bool(bool),
    long: i64 => Value::Number(Number::Long(long)),
    double: f64 => Value::Number(Number::Double(double)),
    nodes: Vec<Self> => Value::List(nodes.into_iter().map(|node| node.value).collect()),
}
