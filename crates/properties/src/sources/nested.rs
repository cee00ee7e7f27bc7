//! JSON and YAML, parsed by the `config` crate and flattened to dotted keys.

use std::collections::BTreeMap;

use config::{FileFormat, Format, Map, Value, ValueKind};

use super::Document;
use crate::error::Error;
use crate::layer::{Layer, Source};

/// Each key repeats those above it, so without a limit a long one would multiply the input.
const MAX_KEY_BYTES: usize = 1024;

/// Reads `SPRING_APPLICATION_JSON` from the first of `layers` that has it.
pub(crate) fn application_json(layers: [&Layer; 2]) -> Result<Layer, Error> {
    let found = layers.into_iter().find_map(|layer| {
        let entry = layer.entry("spring.application.json")?;
        let json = entry.value.as_deref()?.trim_start_matches('\u{feff}').trim();
        (!json.is_empty()).then(|| (layer.describe(entry), json))
    });
    let Some((subject, json)) = found else {
        return Ok(Layer::new(Source::Json, Document::new()));
    };
    // The parser's own complaint about another kind of value would quote it.
    let document = match json.starts_with('{') {
        true => parse(FileFormat::Json, json),
        false => Err("it must be an object, such as {\"server.port\":8080}".into()),
    };
    let document = document.map_err(|cause| Error(format!("cannot read {subject}: {cause}")))?;
    Ok(Layer::new(Source::Json, document))
}

pub(super) fn parse(format: FileFormat, text: &str) -> Result<Document, String> {
    let table = format.parse(None, text).map_err(|cause| cause.to_string())?;
    let mut flattener = Flattener { is_yaml: format == FileFormat::Yaml, flat: Document::new() };
    flattener.table("", table)?;
    Ok(flattener.flat)
}

struct Flattener {
    is_yaml: bool,
    flat: Document,
}

impl Flattener {
    fn table(&mut self, prefix: &str, table: Map<String, Value>) -> Result<(), String> {
        let mut members = BTreeMap::new();
        self.gather(table, &mut members);
        members
            .into_iter()
            .try_for_each(|(name, value)| self.value(format!("{prefix}{name}"), value))
    }

    /// A table's own members, then those that YAML's merge key `<<` brings in.
    fn gather(&self, mut table: Map<String, Value>, members: &mut BTreeMap<String, Value>) {
        let merged = if self.is_yaml { table.remove("<<") } else { None };
        for (name, value) in table {
            members.entry(name).or_insert(value);
        }
        let merged = merged.into_iter().flat_map(|value| match value.kind {
            ValueKind::Array(tables) => tables,
            _ => vec![value],
        });
        for table in merged.filter_map(|value| value.into_table().ok()) {
            self.gather(table, members);
        }
    }

    fn value(&mut self, key: String, value: Value) -> Result<(), String> {
        if key.len() > MAX_KEY_BYTES {
            return Err(format!("a key is longer than {MAX_KEY_BYTES} bytes"));
        }
        let text = match value.kind {
            ValueKind::Table(table) => return self.table(&(key + "."), table),
            ValueKind::Array(items) if !items.is_empty() => {
                let mut items = items.into_iter().enumerate();
                return items.try_for_each(|(at, item)| self.value(format!("{key}[{at}]"), item));
            }
            // In Spring a JSON null says nothing, while a YAML key with no value is empty.
            ValueKind::Nil if !self.is_yaml => return Ok(()),
            ValueKind::Nil | ValueKind::Array(_) => String::new(),
            // Debug keeps the fraction of `1.0`, as Java does.
            ValueKind::Float(number) => format!("{number:?}"),
            scalar => scalar.to_string(),
        };
        self.flat.push((key, text));
        Ok(())
    }
}
