//! One source of properties, and the look-up of a relaxed name in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::shown;
use crate::name::{canonical, parts, relaxed};
use crate::secret::is_secret_key;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Source {
    Overrides,
    Arguments,
    Json,
    Environment,
    File(PathBuf),
    ConfigTree(PathBuf),
}

pub(crate) struct Entry {
    /// As the user wrote it.
    pub key: String,
    /// `None` for an argument with no `=`.
    pub value: Option<String>,
    parts: Vec<String>,
}

pub(crate) struct Layer {
    pub source: Source,
    /// By relaxed key, then in the order of writing.
    entries: BTreeMap<String, Vec<Entry>>,
}

/// What one layer says about one key: a single entry, or the items of an indexed list.
pub(crate) struct Setting<'a> {
    pub layer: &'a Layer,
    pub entries: Vec<&'a Entry>,
    pub is_indexed: bool,
}

impl Layer {
    pub fn new<V: Into<Option<String>>>(
        source: Source,
        pairs: impl IntoIterator<Item = (String, V)>,
    ) -> Self {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in pairs {
            let parts = match source {
                Source::Environment => {
                    parts(&key.replace('_', ".")).map(str::to_lowercase).collect()
                }
                _ => parts(&key).map(str::to_owned).collect(),
            };
            // Data Flow hands an empty value over as two quotes.
            let value = value.into().map(|text| if text == "\"\"" { String::new() } else { text });
            entries.entry(relaxed(&key)).or_default().push(Entry { key, value, parts });
        }
        Self { source, entries }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().flatten()
    }

    pub fn setting(&self, key: &str) -> Option<Setting<'_>> {
        if let Some(entry) = self.entry(key) {
            return Some(Setting::single(self, entry));
        }
        let items: BTreeMap<usize, _> =
            self.under(key).filter_map(|(rest, entry)| Some((index(rest)?, entry))).collect();
        let entries: Vec<_> = items.into_values().collect();
        (!entries.is_empty()).then_some(Setting { layer: self, entries, is_indexed: true })
    }

    /// The entry for `key` in any spelling.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        let wanted = canonical(key);
        self.latest_first(key).find(|entry| {
            self.parts_after(entry, &wanted).is_some_and(<[_]>::is_empty)
                && !self.is_service_link(entry)
        })
    }

    pub fn entry_spelt(&self, key: &str) -> Option<&Entry> {
        self.latest_first(key).find(|entry| entry.key == key)
    }

    /// The entries below `prefix`, each with the parts of its key that follow the prefix.
    pub fn under(&self, prefix: &str) -> impl Iterator<Item = (&[String], &Entry)> {
        let (letters, wanted) = (relaxed(prefix), canonical(prefix));
        self.entries
            .range(letters.clone()..)
            .take_while(move |(key, _)| key.starts_with(&letters))
            .flat_map(|(_, entries)| entries)
            .filter_map(move |entry| Some((self.parts_after(entry, &wanted)?, entry)))
            .filter(|(rest, _)| !rest.is_empty())
    }

    /// A config tree is how secrets are mounted, so none of its values is shown.
    pub fn holds_secret(&self, entry: &Entry) -> bool {
        matches!(self.source, Source::ConfigTree(_)) || is_secret_key(&entry.key)
    }

    /// The entry as the user wrote it, and where.
    pub fn describe(&self, entry: &Entry) -> String {
        let key = shown(&entry.key);
        let within = |path: &Path| format!("{key} in {}", shown(&path.to_string_lossy()));
        match &self.source {
            Source::Overrides => format!("--{key} in the stream definition"),
            Source::Arguments => format!("--{key} in the arguments"),
            Source::Json => format!("{key} in SPRING_APPLICATION_JSON"),
            Source::Environment => format!("{key} in the environment"),
            Source::File(path) | Source::ConfigTree(path) => within(path),
        }
    }

    fn latest_first(&self, key: &str) -> impl Iterator<Item = &Entry> {
        self.entries.get(&relaxed(key)).into_iter().flatten().rev()
    }

    fn parts_after<'a>(&self, entry: &'a Entry, prefix: &[String]) -> Option<&'a [String]> {
        let mut parts = entry.parts.iter();
        for wanted in prefix {
            let mut found = relaxed(parts.next()?);
            // In a variable's name `_` stands for a dash as well as for a dot.
            while self.source == Source::Environment && found.len() < wanted.len() {
                found += &relaxed(parts.next()?);
            }
            if found != *wanted {
                return None;
            }
        }
        Some(parts.as_slice())
    }

    /// Kubernetes sets `<NAME>_PORT=tcp://address` for every Service in the namespace.
    fn is_service_link(&self, entry: &Entry) -> bool {
        let scheme = entry.value.as_deref().and_then(|value| value.split_once("://"));
        self.source == Source::Environment
            && entry.key.ends_with("_PORT")
            && matches!(scheme, Some(("tcp" | "udp" | "sctp", _)))
    }
}

impl<'a> Setting<'a> {
    pub fn single(layer: &'a Layer, entry: &'a Entry) -> Self {
        Self { layer, entries: vec![entry], is_indexed: false }
    }

    pub fn is_bare_flag(&self) -> bool {
        !self.is_indexed && self.entries.iter().all(|entry| entry.value.is_none())
    }

    /// `name`, and the spelling and place that its value came from.
    pub fn describe(&self, name: &str) -> String {
        let origin = self.entries.first().map(|entry| self.layer.describe(entry));
        format!("{name} (set by {})", origin.unwrap_or_default())
    }
}

/// The list index that the last part of a key stands for, when nothing else is left of it.
pub(crate) fn index(rest: &[String]) -> Option<usize> {
    match rest {
        [part] => part.parse().ok(),
        _ => None,
    }
}
