//! Reads properties and remembers which, so that none of the rest goes by in silence.

use std::collections::BTreeMap;
use std::fmt::Display;

use ferroflow_properties::{Properties, nearest};

use crate::{Error, Result};

/// Properties that bear on security or on where data goes: a part of the name, the values that
/// are harmless, and what is missing.
const REFUSED: [(&str, &[&str], &str); 16] = [
    ("header-mode", &["headers", "none", "raw"], "embedded headers"),
    ("auto-rebalance-enabled", &["true"], "static assignment by instance index"),
    ("use-topic-header", &["false"], "choosing the topic by a header"),
    ("partition-key-extractor", &[], "a Java class"),
    ("partition-selector", &[], "a partition selector"),
    ("dynamic-partition-updates-enabled", &["false"], "following a topic's partition count"),
    ("replicas-assignments", &[], "placing replicas"),
    ("spring.cloud.stream.binders", &[], "more than one binder"),
    ("default-binder", &["kafka", "kstream"], "another binder than Kafka's"),
    ("bootstrap-servers", &[], "more than one cluster"),
    ("serializer", &[], "a serializer"),
    ("security", &["plaintext"], "this security setting"),
    ("ssl", &[], "this TLS setting"),
    ("sasl", &[], "this SASL setting"),
    ("jaas", &[], "this JAAS setting"),
    ("header-mapper-bean-name", &[], "a Java header mapper"),
];

/// What Data Flow and its installers set, and what changes nothing on Kafka in Spring either.
const IRRELEVANT: [&str; 8] = [
    "required-groups",
    "consumer.partitioned",
    "instance-index",
    "zk-nodes",
    "content-type",
    "spring.cloud.stream.metrics",
    "spring.cloud.stream.function",
    "consumer.multiplex",
];

pub struct Survey<'a> {
    pub properties: &'a Properties,
    keys: Vec<String>,
    prefixes: Vec<String>,
    notes: Vec<String>,
}

impl<'a> Survey<'a> {
    pub fn new(properties: &'a Properties) -> Self {
        Self { properties, keys: Vec::new(), prefixes: Vec::new(), notes: Vec::new() }
    }

    /// The value of the first of `keys` that is set.
    pub fn first<T, E: Display>(
        &mut self,
        keys: &[impl AsRef<str>],
        parser: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        self.keys.extend(keys.iter().map(|key| squashed(key.as_ref())));
        let mut values =
            keys.iter().filter_map(|key| self.properties.parse(key.as_ref(), &parser).transpose());
        Ok(values.next().transpose()?)
    }

    pub fn text(&mut self, keys: &[impl AsRef<str>]) -> Result<Option<String>> {
        self.first(keys, str::parse::<String>)
    }

    /// The entries under all of `prefixes`, of which the first counts most.
    pub fn map(&mut self, prefixes: &[impl AsRef<str>]) -> Result<BTreeMap<String, String>> {
        let mut merged = BTreeMap::new();
        for prefix in prefixes.iter().rev() {
            self.prefixes.push(squashed(prefix.as_ref()));
            merged.extend(self.properties.map(prefix.as_ref())?);
        }
        Ok(merged)
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Refuses or notes each of Spring's Kafka properties that nobody has read.
    pub fn conclude(&mut self) -> Result<Vec<String>> {
        for root in ["spring.cloud.stream", "spring.kafka"] {
            for (rest, value) in self.properties.map(root)? {
                let key = format!("{root}.{rest}");
                let name = squashed(&key);
                let has = |part: &str| name.contains(&squashed(part));
                if self.keys.contains(&name)
                    || self.prefixes.iter().any(|prefix| name.starts_with(prefix))
                    || IRRELEVANT.into_iter().any(has)
                {
                    continue;
                }
                let last = rest.rsplit('.').next().unwrap_or_default();
                if let Some(meant) = nearest(last, ["destination", "brokers"])
                    .filter(|meant| meant.len().abs_diff(last.len()) < 3)
                {
                    return Err(Error::Fatal(format!(
                        "{key:?} would be ignored: `{meant}` is read only {}",
                        if meant == "brokers" {
                            "under spring.cloud.stream.kafka.binder"
                        } else {
                            "for the bindings `input` and `output`"
                        }
                    )));
                }
                match REFUSED.iter().find(|(part, ..)| has(part)) {
                    Some((_, harmless, _)) if harmless.contains(&&*value.to_lowercase()) => {}
                    Some((.., missing)) => return Err(unsupported(&key, missing)),
                    None => self.note(format!("{key:?} is ignored")),
                }
            }
        }
        Ok(std::mem::take(&mut self.notes))
    }
}

pub fn unsupported(key: &str, missing: &str) -> Error {
    Error::Fatal(format!("{key:?} cannot be honoured: there is no support for {missing}"))
}

/// A name in any of its spellings, an environment variable's included.
fn squashed(key: &str) -> String {
    key.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|character| character.to_ascii_lowercase())
        .collect()
}
