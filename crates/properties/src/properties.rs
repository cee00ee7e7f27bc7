use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use crate::error::Error;
use crate::launch::Launch;
use crate::layer::{Layer, Setting, Source};
use crate::name::canonical;
use crate::placeholder::{Expanded, Expander};
use crate::sources;

/// Flat properties from several sources, of which the highest that has a key decides its value.
///
/// They are not a tree because Data Flow sends keys that are both a value and a prefix of others.
#[derive(Clone)]
pub struct Properties {
    /// Highest first.
    pub(crate) layers: Vec<Arc<Layer>>,
}

impl Properties {
    /// Reads, highest first: arguments, `SPRING_APPLICATION_JSON`, the environment, and files.
    pub fn load(launch: &Launch) -> Result<Self, Error> {
        let arguments = sources::arguments(&launch.args)?;
        let environment = Layer::new(Source::Environment, launch.env.iter().cloned());
        let json = sources::application_json([&arguments, &environment])?;
        let mut properties = Self { layers: [arguments, json, environment].map(Arc::new).into() };
        let files = sources::files(launch, &properties)?;
        properties.layers.extend(files);
        Ok(properties)
    }

    /// These properties below an app's own options from a stream definition. Of a repeated key
    /// the later value counts.
    pub fn with_overrides(&self, pairs: &[(String, String)]) -> Self {
        let mut properties = self.clone();
        properties.layers.insert(0, Arc::new(Layer::new(Source::Overrides, pairs.iter().cloned())));
        properties
    }

    /// The value of `key` in any spelling, with placeholders expanded. The items of an indexed
    /// list are joined with commas.
    pub fn get(&self, key: &str) -> Result<Option<String>, Error> {
        self.setting(key).map(|setting| Ok(self.expand(&setting)?.text())).transpose()
    }

    /// The value of `key`, parsed. An error names the key, its source, the value and the cause.
    pub fn parse<T, E: Display>(
        &self,
        key: &str,
        parser: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Error> {
        let Some(setting) = self.setting(key) else { return Ok(None) };
        let value = self.expand(&setting)?;
        let parsed = parser(&value.text());
        parsed.map(Some).map_err(|cause| value.refused(&setting.describe(key), cause))
    }

    /// All entries under `prefix`, merged over the sources, by the rest of their keys. Keys keep
    /// their dots and case; those from the environment are in lower case.
    pub fn map(&self, prefix: &str) -> Result<BTreeMap<String, String>, Error> {
        let mut expander = Expander::new(&self.layers);
        let entries = merge_entries(self.layers.iter().map(|layer| (&**layer, prefix.into())));
        let expand = |(key, setting)| Ok((key, expander.expand(&setting)?.text()));
        entries.into_iter().map(expand).collect()
    }

    /// The items of a list, written with commas or with indexes.
    pub(crate) fn list(&self, key: &str) -> Result<Option<Vec<String>>, Error> {
        Ok(self.get(key)?.map(|text| split_list(&text, ',')))
    }

    pub(crate) fn expand(&self, setting: &Setting) -> Result<Expanded, Error> {
        Expander::new(&self.layers).expand(setting)
    }

    fn setting(&self, key: &str) -> Option<Setting<'_>> {
        self.layers.iter().find_map(|layer| layer.setting(key))
    }
}

/// The entries under each layer's prefix, by the rest of their keys. The first to have a key, in
/// any spelling, decides it.
pub(crate) fn merge_entries<'a>(
    places: impl Iterator<Item = (&'a Layer, String)>,
) -> BTreeMap<String, Setting<'a>> {
    let (mut merged, mut decided) = (BTreeMap::new(), BTreeSet::new());
    for (layer, prefix) in places {
        let entries: BTreeMap<_, _> =
            layer.under(&prefix).map(|(rest, entry)| (rest.join("."), entry)).collect();
        for (key, entry) in &entries {
            if !decided.contains(&canonical(key)) {
                merged.insert(key.clone(), Setting::single(layer, entry));
            }
        }
        decided.extend(entries.keys().map(|key| canonical(key)));
    }
    merged
}

pub(crate) fn split_list(text: &str, delimiter: char) -> Vec<String> {
    let items = text.split(delimiter).map(str::trim);
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
