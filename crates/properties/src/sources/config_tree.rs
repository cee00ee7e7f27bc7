//! A directory in which each file is one property, as Kubernetes mounts a Secret.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::{Document, read, unreadable};
use crate::error::Error;
use crate::layer::{Layer, Source};

pub(super) fn layer(directory: &Path) -> Result<Layer, Error> {
    let mut document = Document::new();
    for entry in walk(directory, usize::MAX) {
        let entry = entry.map_err(|cause| unreadable(directory, cause))?;
        if entry.file_type().is_file() {
            let path = entry.path();
            let key = path.strip_prefix(directory).unwrap_or(path).to_string_lossy();
            // A binary key store often lies beside its password, and must not stop the start.
            let bytes = read(path)?;
            let text = String::from_utf8_lossy(&bytes);
            let value = match text.lines().collect::<Vec<_>>()[..] {
                [only_line] => only_line,
                _ => &text,
            };
            document.push((key.replace('/', "."), value.to_owned()));
        }
    }
    Ok(Layer::new(Source::ConfigTree(directory.to_owned()), document))
}

/// What lies under `directory`, by name, without the `..data` copies that Kubernetes keeps there.
pub(super) fn walk(
    directory: &Path,
    max_depth: usize,
) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
    let walk = WalkDir::new(directory).follow_links(true).min_depth(1).max_depth(max_depth);
    let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b"..");
    walk.sort_by_file_name().into_iter().filter_entry(is_visible)
}
