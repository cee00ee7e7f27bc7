//! Tells a misspelt option from the many keys that are meant for someone else.

use crate::error::Error;
use crate::group::{Group, Kind};
use crate::layer::{Entry, Layer, Source, index};
use crate::name::{canonical, misspelt, nearest};
use crate::properties::Properties;

/// Keys, with all below them, that look like an app's own but are known to be for others.
const FOREIGN: [&str; 16] = [
    // Spring Boot and the deployers.
    "debug",
    "trace",
    "instance-index",
    "instance.index",
    "cf-instance-index",
    // The JVM's networking, and Spring's HTTP clients.
    "http.agent",
    "http.keep-alive",
    "http.max-connections",
    "http.non-proxy-hosts",
    "http.proxy-host",
    "http.proxy-port",
    "http.proxy-user",
    "http.proxy-password",
    "http.client",
    "http.request",
    // The dedup processor's, under the prefix of the GDELT source.
    "gdelt.inactivity-gap",
];

/// Customary variables of logging set-ups. As arguments they would be a wish that goes unheard.
const FOREIGN_IN_FILES: [&str; 5] = ["log.dir", "log.dirs", "log.file", "log.path", "log.pattern"];

/// A group with the short names of its options.
struct Known<'a> {
    group: &'a Group,
    options: Vec<(String, Kind)>,
}

/// What a key that is refused was probably meant to be, if that can be told.
struct Mistake(Option<String>);

impl Properties {
    /// Fails on a key that seems meant for one of `groups` but names none of their options.
    /// The environment is never checked.
    pub fn refuse_unknown(&self, groups: &[&Group]) -> Result<(), Error> {
        let known: Vec<_> = groups.iter().map(|group| Known::new(group)).collect();
        let names: Vec<_> = known.iter().flat_map(Known::names).collect();
        for layer in self.layers.iter().filter(|layer| layer.source != Source::Environment) {
            for entry in layer.entries() {
                let key = canonical(&entry.key);
                if names.iter().any(|(name, kind)| sets(entry, &key, name, *kind))
                    || is_foreign(layer, &key)
                {
                    continue;
                }
                let mistake = known.iter().find_map(|known| known.mistake_under_prefix(&key));
                if let Some(mistake) = mistake.or_else(|| unprefixed_mistake(layer, &key, &known)) {
                    let (subject, advice) = (layer.describe(entry), mistake.advice(&known));
                    return Err(Error(format!("{subject} is not a known option: {advice}")));
                }
            }
        }
        Ok(())
    }
}

impl<'a> Known<'a> {
    fn new(group: &'a Group) -> Self {
        let options = group.declared();
        Self { group, options }
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|(option, _)| option.as_str())
    }

    fn names(&self) -> impl Iterator<Item = (Vec<String>, Kind)> {
        self.options.iter().flat_map(|(option, kind)| {
            self.group.names(option).map(|name| (canonical(&name), *kind))
        })
    }

    /// For a key such as `rule.x`, which would otherwise pass as someone else's.
    fn misspelt_map(&self, key: &[String]) -> Option<Mistake> {
        let maps = self.options.iter().filter(|(_, kind)| *kind == Kind::Map);
        let meant = misspelt(key.first()?, maps.map(|(option, _)| option.as_str()))?;
        Some(Mistake(Some(format!("{meant}{}", Kind::Map.name_suffix()))))
    }

    fn mistake_under_prefix(&self, key: &[String]) -> Option<Mistake> {
        if self.group.is_shared {
            return None;
        }
        let rest = |prefix: &str| {
            let rest = key.strip_prefix(canonical(prefix).as_slice());
            rest.filter(|rest| !rest.is_empty()).map(|rest| rest.join("."))
        };
        let prefixes = self.group.prefixes;
        let matching = prefixes.iter().filter_map(|prefix| Some((prefix, rest(prefix)?)));
        let (prefix, option) = matching.max_by_key(|(prefix, _)| prefix.len())?;
        // Any prefix but the canonical one may be another app's as well.
        let meant = match prefixes.first().and_then(|owned| rest(owned)) {
            Some(_) => nearest(&option, self.options()),
            None => Some(misspelt(&option, self.options())?),
        };
        Some(Mistake(meant.map(|meant| format!("{prefix}.{meant}"))))
    }
}

impl Mistake {
    fn advice(&self, known: &[Known]) -> String {
        if let Some(meant) = &self.0 {
            return format!("did you mean {meant}?");
        }
        let owners = known.iter().filter(|known| !known.group.is_shared);
        let options: Vec<_> = owners.flat_map(Known::options).collect();
        match options.as_slice() {
            [] => "leave it out".into(),
            _ => format!("the options are {}", options.join(", ")),
        }
    }
}

/// Whether an entry sets the option `name` or an item of it, or is an empty YAML section above it.
fn sets(entry: &Entry, key: &[String], name: &[String], kind: Kind) -> bool {
    match key.strip_prefix(name) {
        Some(rest) => rest.is_empty() || kind == Kind::Map || index(rest).is_some(),
        None => name.starts_with(key) && entry.value.as_deref() == Some(""),
    }
}

fn is_foreign(layer: &Layer, key: &[String]) -> bool {
    let is_among = |keys: &[&str]| keys.iter().any(|other| key.starts_with(&canonical(other)));
    is_among(&FOREIGN)
        || matches!(layer.source, Source::File(_)) && is_among(&FOREIGN_IN_FILES)
        // When Data Flow redeploys `:topic --group=g > app`, it passes `--group=g` to the app.
        || key == ["group"] && layer.entry("spring.cloud.dataflow.stream.name").is_some()
}

/// Every undotted argument must be a short name. Other keys that are addressed to this app alone
/// are refused only when they misspell a short name.
fn unprefixed_mistake(layer: &Layer, key: &[String], known: &[Known]) -> Option<Mistake> {
    let known = || known.iter().filter(|it| it.group.has_short_names);
    let short_names = known().flat_map(Known::options);
    let written = key.join(".");
    let meant = match layer.source {
        Source::Arguments | Source::Overrides if key.len() <= 1 => nearest(&written, short_names),
        Source::Arguments | Source::Overrides | Source::Json => {
            if let Some(mistake) = known().find_map(|known| known.misspelt_map(key)) {
                return Some(mistake);
            }
            Some(misspelt(&written, short_names)?)
        }
        _ => return None,
    };
    Some(Mistake(meant.map(str::to_owned)))
}
