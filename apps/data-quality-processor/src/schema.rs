//! A JSON Schema as a rule.

use std::path::Path;

use boon::{CompileError, Compiler, ErrorKind, SchemaIndex, Schemas, UrlLoader, ValidationError};
use ferroflow_app::{Error, Result, excerpt};
use serde_json::Value;

use crate::file;

/// These two keep the violations of a large record small enough for its topic.
const MAX_FAULTS: usize = 100;
const MAX_TEXT_BYTES: usize = 300;
const BASE_URL: &str = "file:///schema";

pub struct Schema {
    compiled: Schemas,
    root: SchemaIndex,
}

struct NoLoader;

impl UrlLoader for NoLoader {
    fn load(&self, _url: &str) -> Result<Value, Box<dyn std::error::Error>> {
        Err("no reference is fetched; put what it names under `$defs`".into())
    }
}

impl Schema {
    pub fn read(path: &Path) -> Result<Self> {
        Self::compile(path).map_err(|cause| {
            let words = Vec::from_iter(cause.split_whitespace());
            let cause = excerpt(words.join(" ").as_bytes(), 2000);
            Error::Fatal(format!("cannot use the schema {path:?}: {cause}"))
        })
    }

    fn compile(path: &Path) -> Result<Self, String> {
        let document =
            parse(&file::read(path)?).map_err(|error| format!("it is not JSON: {error}"))?;
        let (mut compiler, mut compiled) = (Compiler::new(), Schemas::new());
        compiler.use_loader(Box::new(NoLoader));
        compiler.enable_format_assertions();
        let explain = |error: CompileError| format!("{error:#}").replace(BASE_URL, "schema");
        compiler.add_resource(BASE_URL, document).map_err(explain)?;
        let root = compiler.compile(BASE_URL, &mut compiled).map_err(explain)?;
        Ok(Self { compiled, root })
    }

    /// The JSON Pointer and the message of each fault.
    pub fn faults(&self, record: &[u8]) -> Result<Vec<[String; 2]>> {
        let document = parse(record).map_err(|error| {
            Error::BadRecord(format!("the record cannot be held to the schema: {error}"))
        })?;
        let mut faults = Vec::new();
        if let Err(error) = self.compiled.validate(&document, self.root) {
            collect(&error, &mut faults);
        }
        faults.sort();
        Ok(faults)
    }
}

fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(ferroflow_app::without_byte_order_mark(bytes))
}

/// An `anyOf` or the like is one fault: what each alternative lacks is not the record's to mend.
fn collect(error: &ValidationError<'_, '_>, faults: &mut Vec<[String; 2]>) {
    use ErrorKind::{AllOf, Group, Reference, Schema};
    let is_wrapper = matches!(error.kind, AllOf | Group | Reference { .. } | Schema { .. });
    if is_wrapper && !error.causes.is_empty() {
        error.causes.iter().for_each(|cause| collect(cause, faults));
    } else if faults.len() < MAX_FAULTS {
        let texts = [error.instance_location.to_string(), error.kind.to_string()];
        faults.push(texts.map(|text| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into()));
    }
}
