//! Text as editors save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_MEGABYTES: u64 = 8;

/// The bytes of a schema or a script.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let (mut bytes, limit) = (Vec::new(), MAX_MEGABYTES << 20);
    let size = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    if size.map_err(|error| error.to_string())? as u64 > limit {
        return Err(format!("it is larger than {MAX_MEGABYTES} MB"));
    }
    ferroflow_app::saved_text(&bytes)?;
    Ok(bytes)
}
