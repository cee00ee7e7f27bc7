//! Splices a verdict into a record.

use std::ops::Range;

use ferroflow_app::json::{self, Member};
use ferroflow_app::{Error, Result};

use crate::rules::Findings;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Invalid,
    Violations,
}

#[derive(Default)]
pub struct Marker {
    violations_name: String,
    /// That name as JSON, with its colon.
    violations_key: String,
    /// Where the surveyed record has the fields already.
    old_values: Vec<(Field, Range<usize>)>,
    closing_brace: usize,
    is_empty: bool,
    marked: Vec<u8>,
}

impl Marker {
    pub fn new(violations_name: &str) -> Result<Self> {
        if violations_name == "invalid" {
            return Err(Error::fatal("`violations-field` cannot be `invalid`, the verdict's name"));
        }
        let violations_key = format!("{}:", serde_json::Value::from(violations_name));
        Ok(Self { violations_name: violations_name.into(), violations_key, ..Self::default() })
    }

    /// Checks that `record` is a JSON object, and shows its members to `visit` in the same pass.
    pub fn survey<'a>(
        &mut self,
        record: &'a [u8],
        mut visit: impl FnMut(Member<'a>),
    ) -> Result<()> {
        self.old_values.clear();
        self.is_empty = true;
        self.closing_brace = json::members(record, |member| {
            self.is_empty = false;
            if member.name == "invalid" {
                self.old_values.push((Field::Invalid, member.span.clone()));
            } else if member.name == self.violations_name {
                self.old_values.push((Field::Violations, member.span.clone()));
            }
            visit(member);
        })?;
        Ok(())
    }

    /// The record that was last surveyed, with `findings`.
    pub fn mark(&mut self, record: &[u8], findings: &Findings) -> &[u8] {
        let has = |wanted| self.old_values.iter().any(|(field, _)| *field == wanted);
        let has_violations = !findings.violations.is_empty();
        let value = |field| -> [&[u8]; 3] {
            match field {
                Field::Invalid => [b"", if findings.is_invalid { b"true" } else { b"false" }, b""],
                Field::Violations => [b"[", &findings.violations, b"]"],
            }
        };
        self.marked.clear();
        let mut push =
            |parts: &[&[u8]]| parts.iter().for_each(|it| self.marked.extend_from_slice(it));
        let mut copied = 0;
        // Beside an old verdict, old violations are a gate's. Otherwise they are the record's own.
        if has_violations || has(Field::Invalid) {
            for (field, place) in &self.old_values {
                push(&[&record[copied..place.start]]);
                push(&value(*field));
                copied = place.end;
            }
        }
        push(&[&record[copied..self.closing_brace]]);
        if !has(Field::Invalid) {
            push(&[&br#","invalid":"#[usize::from(self.is_empty)..]]);
            push(&value(Field::Invalid));
        }
        if has_violations && !has(Field::Violations) {
            push(&[b",", self.violations_key.as_bytes()]);
            push(&value(Field::Violations));
        }
        push(&[&record[self.closing_brace..]]);
        &self.marked
    }
}
