//! JSONPath with Jayway's meaning.

mod raw;

use raw::Selector;
use winnow::ascii::dec_int;
use winnow::combinator::{alt, delimited, preceded, repeat};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::take_till;

use crate::{EvalError, Value};

#[derive(Clone, Debug)]
pub(crate) struct Path {
    source: String,
    selectors: Vec<Selector>,
}

impl Path {
    pub fn parse(source: &str) -> Option<Self> {
        let name = |name: &str| Selector::Name(name.into());
        let selector = alt((
            alt((".*", "[*]")).value(Selector::Wildcard),
            preceded('.', take_till::<_, _, EmptyError>(1.., ['.', '[', ' ', '('])).map(name),
            delimited("['", take_till(0.., ['\'', '\\']), "']").map(name),
            delimited('[', dec_int, ']').map(Selector::Index),
        ));
        let selectors = preceded('$', repeat(0.., selector)).parse(source).ok()?;
        Some(Self { source: source.into(), selectors })
    }

    pub fn select<'a>(&self, text: &'a str) -> Result<Value<'a>, EvalError> {
        let mut found = raw::select(&self.selectors, text)?;
        match self.selectors.contains(&Selector::Wildcard) {
            true => (!found.missed).then_some(Value::List(found.values)),
            false => found.values.pop(),
        }
        .ok_or_else(|| EvalError(format!("the JSON has nothing at {}", self.source)))
    }
}
