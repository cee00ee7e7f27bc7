//! Splits YAML into documents, since the `config` crate takes one at a time, and refuses what
//! would exhaust that crate's stack or memory.

use std::collections::HashMap;

use config::FileFormat;
use yaml_rust2::parser::{Event, Parser};

use super::{Document, nested};

const MAX_DEPTH: usize = 32;
const MAX_EXPANDED_BYTES: usize = 16 << 20;
const COST_OF_A_NODE: usize = 64;

/// Where a document starts, counting lines from 0, and whether it holds anything.
struct Start {
    line: usize,
    has_keys: bool,
}

/// What a node amounts to once its aliases are replaced.
#[derive(Clone, Copy, Default)]
struct Extent {
    bytes: usize,
    depth: usize,
}

pub(super) fn documents(text: &str) -> Result<Vec<Document>, String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut documents = Vec::new();
    for start in survey(&text)?.into_iter().rev() {
        let document = lines.split_off(start.line.min(lines.len())).concat();
        if start.has_keys {
            documents.push(nested::parse(FileFormat::Yaml, &document).map_err(|cause| {
                format!("in the document that starts at line {}: {cause}", start.line + 1)
            })?);
        }
    }
    documents.reverse();
    Ok(documents)
}

fn survey(text: &str) -> Result<Vec<Start>, String> {
    let mut parser = Parser::new_from_str(text);
    let mut starts = Vec::new();
    let mut start_line = 0;
    let mut anchors = HashMap::new();
    let mut open = Vec::<(usize, Extent)>::new();
    let mut total_bytes = 0;
    loop {
        let (event, mark) = parser.next_token().map_err(|cause| cause.to_string())?;
        let line = mark.line();
        if open.is_empty() {
            match &event {
                Event::StreamEnd => return Ok(starts),
                Event::DocumentStart => start_line = line.saturating_sub(1),
                Event::StreamStart | Event::DocumentEnd => {}
                Event::MappingStart(..) => starts.push(Start { line: start_line, has_keys: true }),
                Event::Scalar(text, ..) if text.is_empty() => {
                    starts.push(Start { line: start_line, has_keys: false });
                }
                _ => return Err(format!("line {line} is not of the form `key: value`")),
            }
        }
        let leaf = |text: &str| Extent { bytes: text.len() + COST_OF_A_NODE, depth: 0 };
        let (added, finished) = match event {
            Event::MappingStart(anchor, _) | Event::SequenceStart(anchor, _) => {
                open.push((anchor, leaf("")));
                (leaf(""), None)
            }
            Event::MappingEnd | Event::SequenceEnd => (Extent::default(), open.pop()),
            Event::Scalar(text, _, anchor, _) => (leaf(&text), Some((anchor, leaf(&text)))),
            Event::Alias(anchor) => {
                let extent = anchors.get(&anchor).copied().unwrap_or_default();
                (extent, Some((0, extent)))
            }
            _ => continue,
        };
        total_bytes += added.bytes;
        if open.len() + added.depth > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} deep at line {line}"));
        }
        if total_bytes > MAX_EXPANDED_BYTES {
            return Err(format!("it expands to more than 16 MiB by line {line}"));
        }
        if let Some((anchor, extent)) = finished {
            anchors.insert(anchor, extent);
            if let Some((_, parent)) = open.last_mut() {
                parent.bytes += extent.bytes;
                parent.depth = parent.depth.max(extent.depth + 1);
            }
        }
    }
}
