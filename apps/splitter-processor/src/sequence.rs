//! Spring Integration's sequence headers, by which an aggregator puts the pieces together again.

use core::fmt::NumBuffer;

use ferroflow_app::{Declarations, Headers, HeadersBuf, JavaType};
use serde_json::{Value, json};
use uuid::Uuid;

const CORRELATION: &str = "correlationId";
const NUMBER: &str = "sequenceNumber";
const SIZE: &str = "sequenceSize";
const DETAILS: &str = "sequenceDetails";

const DECLARED: [(&str, JavaType); 3] =
    [(CORRELATION, JavaType::Uuid), (NUMBER, JavaType::Integer), (SIZE, JavaType::Integer)];

pub struct Sequence {
    first_split: Declarations,
    nested_split: Declarations,
    /// What all outputs of the current input have.
    shared: HeadersBuf,
    numbered: HeadersBuf,
}

impl Sequence {
    pub fn new() -> Self {
        Self {
            first_split: Declarations::new(DECLARED),
            nested_split: Declarations::new(
                DECLARED.into_iter().chain([(DETAILS, JavaType::List)]),
            ),
            shared: HeadersBuf::default(),
            numbered: HeadersBuf::default(),
        }
    }

    pub fn begin(&mut self, input: Headers<'_>, size: usize) {
        if let Some(outer) = input.text(CORRELATION) {
            self.nested_split.inherit(input, &mut self.shared);
            let stacked =
                input.get(DETAILS).and_then(|details| serde_json::from_slice(details).ok());
            let mut details: Vec<Value> = stacked.unwrap_or_default();
            let number = |name| input.text(name).and_then(|text| text.parse::<i64>().ok());
            details.push(json!([outer, number(NUMBER), number(SIZE)]));
            self.shared.push_bytes(DETAILS, Value::from(details).to_string().as_bytes());
        } else {
            self.first_split.inherit(input, &mut self.shared);
        }
        let mut quoted = [b'"'; 38];
        Uuid::new_v4().hyphenated().encode_lower(&mut quoted[1..37]);
        self.shared.push_bytes(CORRELATION, &quoted);
        self.shared.push_bytes(SIZE, size.format_into(&mut NumBuffer::new()).as_bytes());
    }

    pub fn headers(&mut self, number: usize) -> Headers<'_> {
        self.numbered.set(self.shared.as_headers());
        self.numbered.push_bytes(NUMBER, number.format_into(&mut NumBuffer::new()).as_bytes());
        self.numbered.as_headers()
    }
}
