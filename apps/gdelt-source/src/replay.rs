//! Emitting saved replies.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ferroflow_app::{Batch, Error, Inlet, Refused, Result, saved_text};

use crate::{push_array, reply};

/// The file itself, or the files of a folder but for hidden ones and Markdown notes.
pub fn list(path: &Path) -> Result<Vec<PathBuf>> {
    let list = || -> io::Result<Vec<PathBuf>> {
        if !fs::metadata(path)?.is_dir() {
            return Ok(vec![path.into()]);
        }
        let mut files = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if entry.path().is_file() && !name.starts_with('.') && !name.ends_with(".md") {
                files.push(entry.path());
            }
        }
        files.sort();
        Ok(files)
    };
    match list() {
        Ok(files) if files.is_empty() => Err(failure(path, &"the folder holds no files")),
        listed => listed.map_err(|error| failure(path, &error)),
    }
}

pub async fn run(files: Vec<PathBuf>, inlet: Inlet) -> Result<()> {
    for file in files {
        let saved = fs::read(&file).map_err(|error| failure(&file, &error))?;
        let saved = saved_text(&saved).map_err(|error| failure(&file, &error))?;
        if let Some(articles) = reply::articles(saved).map_err(|error| failure(&file, &error))? {
            let mut messages = Batch::default();
            push_array(&articles, &mut messages);
            if let Err(Refused::Unfit(reason)) = inlet.send_all(messages, None).await {
                return Err(failure(&file, &reason));
            }
        }
    }
    Ok(())
}

fn failure(path: &Path, reason: &dyn std::fmt::Display) -> Error {
    Error::fatal(format!("cannot replay {path:?}: {reason}"))
}
