//! The SpEL subset and JSONPath, over raw bytes. `docs/expressions.md` describes the language.

mod error;
mod identity;
pub mod json;
mod number;
mod path;
mod value;

use std::fmt;
use std::str::FromStr;

pub use error::{EvalError, SyntaxError};
use ferroflow_message::Message;
pub use number::Number;
use path::Path;
pub use value::{Entries, Json, Value};

/// A compiled expression. It displays as its source text.
#[derive(Clone, Debug)]
pub struct Expression {
    source: String,
    canonical: String,
    root: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Payload,
    Header(String),
    JsonPath(Path),
}

impl Expression {
    pub fn evaluate<'a>(&'a self, message: Message<'a>) -> Result<Value<'a>, EvalError> {
        match &self.root {
            Node::Payload => Ok(message.payload.map_or(Value::Null, |bytes| {
                json::utf8(bytes).map_or(Value::Bytes(bytes.into()), |t| Value::Text(t.into()))
            })),
            Node::Header(name) => Ok(message.headers.text(name).map_or(Value::Null, Value::Text)),
            Node::JsonPath(path) => path.select(json::utf8(message.payload.unwrap_or_default())?),
        }
    }

    /// Whether the value is the payload itself, however that is spelt.
    pub fn is_whole_payload(&self) -> bool {
        matches!(self.root, Node::Payload)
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
        let parts: Vec<_> = source.split(['\'', '"']).collect();
        let bare = |part: &str| part.replace(' ', "");
        let parsed = match parts[..] {
            [all] if bare(all) == "payload" => Some((Node::Payload, "payload".into())),
            [open, name, close] if bare(open) + &bare(close) == "headers[]" => {
                Some((Node::Header(name.into()), format!("headers [ '{name}' ]")))
            }
            [open, path, close] if bare(open) + &bare(close) == "#jsonPath(payload,)" => {
                let canonical = format!("# jsonPath ( payload , '{path}' )");
                Path::parse(path).map(|path| (Node::JsonPath(path), canonical))
            }
            _ => None,
        };
        let reason = "expected payload, headers['name'] or #jsonPath(payload,'path')".into();
        let (root, canonical) = parsed.ok_or(SyntaxError { position: 1, reason })?;
        Ok(Self { source: source.into(), canonical, root })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
