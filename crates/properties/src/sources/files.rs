//! Which files are read, and how they rank: locations, profiles and imports.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::location::{Location, Resource};
use super::{config_tree, java, read, unreadable, yaml};
use crate::error::{Error, shown};
use crate::launch::Launch;
use crate::layer::{Layer, Source};
use crate::properties::{Properties, split_list};

const IMPORT: &str = "spring.config.import";
const MAX_IMPORT_DEPTH: usize = 16;
const MAX_DOCUMENTS: usize = 100;

/// The layers that files give, highest first. `above` holds the sources that outrank them.
pub(crate) fn files(launch: &Launch, above: &Properties) -> Result<Vec<Arc<Layer>>, Error> {
    // A file may name the profiles, so the files are read once to learn them and once with them.
    let mut without_profiles = above.clone();
    without_profiles.layers.extend(Reader::read_all(launch, above, None)?);
    Reader::read_all(launch, above, Some(&profiles(&without_profiles)?))
}

/// The active profiles, lowest first, each followed by the members of its group.
fn profiles(properties: &Properties) -> Result<Vec<String>, Error> {
    let list = |name: &str| properties.list(&format!("spring.profiles.{name}"));
    let mut pending: Vec<_> =
        [list("include")?, list("active")?].into_iter().flatten().flatten().collect();
    if pending.is_empty() {
        pending = list("default")?.unwrap_or_else(|| vec!["default".into()]);
    }
    pending.reverse();
    let mut profiles = Vec::new();
    while let Some(profile) = pending.pop() {
        if !profiles.contains(&profile) {
            pending.extend(list(&format!("group.{profile}"))?.into_iter().flatten().rev());
            profiles.push(profile);
        }
    }
    Ok(profiles)
}

/// Lowest first. Data Flow writes a pod's index to `/config`, wherever the app is started.
fn default_locations(launch: &Launch) -> Result<Vec<Location>, Error> {
    let here = &launch.working_dir;
    let directories = [here.clone(), launch.root.join("config"), here.join("config")];
    let mut locations = Vec::from(directories.map(Location::Directory));
    locations.extend(Location::resolve("optional:config/*/", here, here)?);
    Ok(locations)
}

struct Reader<'a> {
    working_dir: &'a Path,
    above: &'a Properties,
    names: Vec<String>,
    /// `None` while they are not yet known.
    profiles: Option<&'a [String]>,
    seen: HashSet<PathBuf>,
    /// Groups whose plain files are read, each with its depth of import.
    awaiting_profiles: VecDeque<(Vec<Location>, usize)>,
    /// Lowest first.
    layers: Vec<Arc<Layer>>,
}

impl<'a> Reader<'a> {
    fn read_all(
        launch: &'a Launch,
        above: &'a Properties,
        profiles: Option<&'a [String]>,
    ) -> Result<Vec<Arc<Layer>>, Error> {
        let working_dir = &launch.working_dir;
        let names = above.list("spring.config.name")?.unwrap_or_else(|| vec!["application".into()]);
        let (seen, awaiting_profiles, layers) = Default::default();
        let mut reader =
            Self { working_dir, above, names, profiles, seen, awaiting_profiles, layers };

        let mut groups = match above.list("spring.config.location")? {
            Some(written) => reader.resolve(&written, working_dir)?,
            None => vec![default_locations(launch)?],
        };
        for key in ["spring.config.additional-location", IMPORT] {
            groups.extend(reader.resolve(&above.list(key)?.unwrap_or_default(), working_dir)?);
        }
        for group in groups {
            reader.read_plain_files(&group, 0)?;
            reader.read_profile_files()?;
        }
        reader.layers.reverse();
        Ok(reader.layers)
    }

    /// Each item of `written` is a group: one location, or several joined by `;`.
    fn resolve(&self, written: &[String], base: &Path) -> Result<Vec<Vec<Location>>, Error> {
        let resolve_group = |group: &String| {
            let mut locations = Vec::new();
            for location in split_list(group, ';') {
                locations.extend(Location::resolve(&location, base, self.working_dir)?);
            }
            Ok(locations)
        };
        written.iter().map(resolve_group).collect()
    }

    fn read_plain_files(&mut self, group: &[Location], depth: usize) -> Result<(), Error> {
        self.awaiting_profiles.push_back((group.to_vec(), depth));
        self.read_group(group, None, depth)
    }

    /// Any file for a profile outranks the plain files of its group, and all that they import.
    fn read_profile_files(&mut self) -> Result<(), Error> {
        while let Some((group, depth)) = self.awaiting_profiles.pop_front() {
            for profile in self.profiles.into_iter().flatten() {
                self.read_group(&group, Some(profile), depth)?;
            }
        }
        Ok(())
    }

    fn read_group(
        &mut self,
        group: &[Location],
        profile: Option<&str>,
        depth: usize,
    ) -> Result<(), Error> {
        for location in group {
            for resource in location.resources(&self.names, profile) {
                self.read_resource(&resource, depth)?;
            }
        }
        Ok(())
    }

    fn read_resource(&mut self, resource: &Resource, depth: usize) -> Result<(), Error> {
        let path = resource.path();
        if depth > MAX_IMPORT_DEPTH {
            return Err(unreadable(
                path,
                format!("imports nest more than {MAX_IMPORT_DEPTH} deep"),
            ));
        }
        if !self.seen.insert(path.canonicalize().map_err(|cause| unreadable(path, cause))?) {
            return Ok(());
        }
        for layer in layers(resource)?.into_iter().map(Arc::new) {
            if !self.is_active(&layer)? {
                continue;
            }
            self.layers.push(layer.clone());
            if let Some(setting) = layer.setting(IMPORT) {
                let mut visible = self.above.clone();
                visible.layers.extend(self.layers.iter().rev().cloned());
                let imports = split_list(&visible.expand(&setting)?.text(), ',');
                for group in self.resolve(&imports, path.parent().unwrap_or(path))? {
                    self.read_plain_files(&group, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    /// Whether a document applies. A condition that is not understood is an error, because either
    /// guess could send data to the wrong place.
    fn is_active(&self, layer: &Arc<Layer>) -> Result<bool, Error> {
        for key in ["spring.config.activate.on-cloud-platform", "spring.profiles"] {
            if let Some(entry) = layer.entry(key).filter(|it| it.value.as_deref() != Some("")) {
                return Err(Error(format!(
                    "{} is not supported: use spring.config.activate.on-profile",
                    layer.describe(entry)
                )));
            }
        }
        let Some(setting) = layer.setting("spring.config.activate.on-profile") else {
            return Ok(true);
        };
        let conditions = self.above.expand(&setting)?.text();
        if conditions.contains(['&', '|', '(']) {
            return Err(Error(format!(
                "{} cannot be \"{}\": list names, or names after !, of which one must hold",
                setting.describe("the profile condition"),
                shown(&conditions)
            )));
        }
        let Some(profiles) = self.profiles else { return Ok(false) };
        let is_on = |name: &str| profiles.iter().any(|profile| profile == name.trim());
        let holds = |it: &String| it.strip_prefix('!').map_or(is_on(it), |name| !is_on(name));
        Ok(split_list(&conditions, ',').iter().any(holds))
    }
}

/// A layer for each document of a resource, lowest first.
fn layers(resource: &Resource) -> Result<Vec<Layer>, Error> {
    let path = resource.path();
    let documents = match resource {
        Resource::ConfigTree(_) => return Ok(vec![config_tree::layer(path)?]),
        Resource::Properties(_) => java::documents,
        Resource::Yaml(_) => yaml::documents,
    };
    let text = String::from_utf8(read(path)?);
    let text = text.map_err(|_| unreadable(path, "it must be saved as UTF-8"))?;
    let documents = documents(&text).map_err(|cause| unreadable(path, cause))?;
    if documents.len() > MAX_DOCUMENTS {
        return Err(unreadable(path, format!("it has more than {MAX_DOCUMENTS} documents")));
    }
    Ok(documents.into_iter().map(|it| Layer::new(Source::File(path.to_owned()), it)).collect())
}
