//! One place named by `spring.config.location`, `additional-location` or `import`.

use std::path::{Path, PathBuf};

use super::config_tree::walk;
use crate::error::{Error, shown};

/// Lowest first: in one place, `.properties` beats YAML.
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "properties"];

#[derive(Clone)]
pub(super) enum Location {
    Directory(PathBuf),
    File { stem: PathBuf, extension: String, is_hint: bool },
    ConfigTree(PathBuf),
}

pub(super) enum Resource {
    Properties(PathBuf),
    Yaml(PathBuf),
    ConfigTree(PathBuf),
}

impl Location {
    /// The places that `written` stands for: several if it has a `*`, none if it is optional and
    /// missing. A relative path starts at `base`, or at `working_dir` if it has a scheme.
    pub fn resolve(written: &str, base: &Path, working_dir: &Path) -> Result<Vec<Self>, Error> {
        let required = written.strip_prefix("optional:").is_none();
        let place = written.trim_start_matches("optional:");
        let (scheme, path) = match place.split_once(':') {
            Some((scheme, path)) if !scheme.contains('/') => (scheme, path),
            _ => ("", place),
        };
        let refuse = |fix: &str| Error(format!("the configuration at {} {fix}", shown(written)));
        let base = match scheme {
            "" => base,
            "file" | "configtree" => working_dir,
            _ if !required => return Ok(Vec::new()),
            // The rest of an address may hold a login.
            _ => {
                return Err(Error(format!(
                    "configuration cannot be read from {}: locations: use file: or configtree:",
                    shown(scheme)
                )));
            }
        };

        let mut locations = Vec::new();
        for found in expand_wildcard(base, path) {
            locations.push(match scheme {
                "configtree" => Self::ConfigTree(found),
                _ if path.ends_with('/') => Self::Directory(found),
                _ => Self::file(&found).ok_or_else(|| {
                    refuse("must end in .properties, .yml or .yaml, or in / if it is a directory")
                })?,
            });
        }
        if required && !locations.iter().any(Self::exists) {
            return Err(refuse("does not exist: correct the path, or put optional: before it"));
        }
        Ok(locations)
    }

    /// What exists here for `profile`, or for no profile, lowest first.
    pub fn resources(&self, names: &[String], profile: Option<&str>) -> Vec<Resource> {
        let suffix = profile.map(|profile| format!("-{profile}")).unwrap_or_default();
        let candidates = match self {
            Self::Directory(directory) => {
                let files = names.iter().flat_map(|name| EXTENSIONS.map(|it| (name, it)));
                let path = |name, extension| directory.join(format!("{name}{suffix}.{extension}"));
                files.map(|(name, it)| Resource::file(path(name, it), it)).collect()
            }
            Self::File { stem, extension, is_hint } => {
                let mut path = stem.clone().into_os_string();
                path.push(if *is_hint { suffix } else { format!("{suffix}.{extension}") });
                vec![Resource::file(path.into(), extension)]
            }
            Self::ConfigTree(_) if profile.is_some() => Vec::new(),
            Self::ConfigTree(directory) => vec![Resource::ConfigTree(directory.clone())],
        };
        candidates.into_iter().filter(|resource| resource.path().exists()).collect()
    }

    /// Reads `name.yml`, or `name[.yml]` for a file that has no extension.
    fn file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let hinted = name.strip_suffix(']').and_then(|name| name.rsplit_once("[."));
        let (stem, extension) = hinted.or_else(|| name.rsplit_once('.'))?;
        EXTENSIONS.contains(&extension).then(|| Self::File {
            stem: path.with_file_name(stem),
            extension: extension.to_owned(),
            is_hint: hinted.is_some(),
        })
    }

    fn exists(&self) -> bool {
        match self {
            Self::Directory(directory) | Self::ConfigTree(directory) => directory.is_dir(),
            Self::File { .. } => !self.resources(&[], None).is_empty(),
        }
    }
}

impl Resource {
    fn file(path: PathBuf, extension: &str) -> Self {
        if extension == "properties" { Self::Properties(path) } else { Self::Yaml(path) }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Properties(path) | Self::Yaml(path) | Self::ConfigTree(path) => path,
        }
    }
}

/// `path` under `base`, with `*/` replaced by each directory there, in the order of their names.
fn expand_wildcard(base: &Path, path: &str) -> Vec<PathBuf> {
    let Some((parent, rest)) = path.split_once("*/") else { return vec![base.join(path)] };
    let parent = base.join(parent);
    let children = walk(&parent, 1).flatten().filter(|child| child.file_type().is_dir());
    children.map(|child| child.path().join(rest)).collect()
}
