//! The SpEL subset. An expression compiles to a starting value and the steps that change it, so
//! `(a + b).length()` is `a`, then `+ b`, then `.length()`, and a long chain needs no deep stack.

mod eval;
mod message;
mod method;
mod operator;
mod parse;
mod token;

use method::Method;
use operator::Operator;
pub(crate) use parse::parse;

use crate::Value;
use crate::number::Arithmetic;
use crate::path::Path;
use crate::pattern::{Separator, Whole};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    start: Start,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Start {
    Literal(Value<'static>),
    Payload,
    Headers,
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Clone, Debug)]
enum Step {
    /// `.name`, with the path to the member of that name.
    Property(String, Path),
    Index(Node),
    Call(Method, Vec<Node>),
    Split(Separator),
    Matches(Whole),
    JsonPath(Path),
    /// `?.`
    UnlessNull(Box<Step>),
    /// The `matches` operator, unlike the method, first makes text of its operand.
    Stringify,
    Sign(Arithmetic),
    Not,
    Binary(Operator, Node),
    And(Node),
    Or(Node),
    /// `?:`
    Default(Node),
    /// `? :`
    Choose(Node, Node),
}

impl Node {
    fn new(start: Start) -> Self {
        Self { start, steps: Vec::new() }
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    fn literal_text(&self) -> Option<&str> {
        match (&self.start, &self.steps[..]) {
            (Start::Literal(literal), []) => literal.as_str(),
            _ => None,
        }
    }

    pub fn is_whole_payload(&self) -> bool {
        let keeps_it = |step: &Step| match step {
            Step::Call(Method::ToString | Method::NewString, _) => true,

            Step::JsonPath(path) => path.is_root(),
            _ => false,
        };
        matches!(self.start, Start::Payload) && self.steps.iter().all(keeps_it)
    }
}
