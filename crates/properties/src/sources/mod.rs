//! Turns each place that properties come from into layers.

mod arguments;
mod config_tree;
mod files;
mod java;
mod location;
mod nested;
mod yaml;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub(crate) use arguments::arguments;
pub(crate) use files::files;
pub(crate) use nested::application_json;

use crate::error::{Error, shown};

/// The most that a Kubernetes ConfigMap or Secret can hold.
const MAX_FILE_BYTES: usize = 1 << 20;

/// Keys and values, in the order of writing.
type Document = Vec<(String, String)>;

/// The bytes of a file, without a byte order mark.
fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| unreadable(path, cause))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(unreadable(path, "it is larger than 1 MiB"));
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    let (path, cause) = (shown(&path.to_string_lossy()), shown(&cause.to_string()));
    Error(format!("cannot read {path}: {cause}"))
}
