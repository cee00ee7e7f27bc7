//! The SpEL subset and JSONPath, over raw bytes. `docs/expressions.md` describes the language.

mod error;
mod identity;
pub mod json;
mod number;
mod path;
mod pattern;
mod spel;
mod value;

use std::fmt;
use std::str::FromStr;

pub use error::{EvalError, SyntaxError};
use ferroflow_message::Message;
pub use number::Number;
pub use value::{Entries, Json, Value};

/// How deep an expression, or a filter in a path, may nest.
const MAX_NESTING: usize = 64;

/// A compiled expression. It displays as its source text.
#[derive(Clone, Debug)]
pub struct Expression {
    source: String,
    canonical: String,
    root: spel::Node,
}

impl Expression {
    pub fn evaluate<'a>(&'a self, message: Message<'a>) -> Result<Value<'a>, EvalError> {
        self.root.evaluate(message)
    }

    /// Whether the value is the payload itself, however that is spelt.
    pub fn is_whole_payload(&self) -> bool {
        self.root.is_whole_payload()
    }

    /// The tokens, one blank apart, with strings in single quotes. It is stored with keyed state
    /// to detect a changed key rule, so **the format is stable**.
    pub fn canonical(&self) -> String {
        self.canonical.clone()
    }
}

impl FromStr for Expression {
    type Err = SyntaxError;

    fn from_str(source: &str) -> Result<Self, SyntaxError> {
        let (root, canonical) = spel::parse(source)?;
        Ok(Self { source: source.into(), canonical, root })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
