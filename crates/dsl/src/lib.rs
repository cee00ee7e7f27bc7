//! The stream definition language of Spring Cloud Data Flow.
//!
//! A definition means here what it means to a Data Flow 2.11.5 server, odd corners included, and a
//! faulty one is refused with the same code at the same place.
//!
//! ```text
//! stream := [name "="] (dest ">" dest | [dest ">"] app {"|" app} [">" dest] | app {"||" app})
//! app    := [label ":" blank] name {blank option}
//! dest   := ":" part {"." part} {blank option}
//! option := "--" name {"." name} "=" value
//! ```

mod caret;
mod error;
mod lexer;
mod parser;

pub use caret::point_at;
pub use error::Error;
pub use parser::parse;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The name before `=` in the text, if there is one.
    pub name: Option<String>,
    pub source: Option<Destination>,
    /// Never empty: `:a > :b` has the one app `bridge`.
    pub apps: Vec<App>,
    pub sink: Option<Destination>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub name: String,
    pub options: Vec<Argument>,
    /// The byte offset of the name, after the colon.
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct App {
    pub name: String,
    /// Unique within the stream. It is the name unless one is given.
    pub label: String,
    pub role: Role,
    /// In the order of writing, repeats included.
    pub options: Vec<Argument>,
    /// The byte offset of the name.
    pub position: usize,
}

/// What an app's place in the stream makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Source,
    Processor,
    Sink,
    /// Alone or in a `||` list, and so joined to nothing.
    Unbound,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub name: String,
    pub value: String,
    /// The byte offset of the `--`.
    pub position: usize,
}
