//! What is run, and the little that it inherits.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferroflow_app::without_byte_order_mark;
use tokio::process::Command;

use super::group::Group;
use super::log::Log;
use crate::options::ScriptOptions;

/// What interpreters and container clients need to find their parts. None holds a credential.
const INHERITED: [&str; 13] = [
    "PATH",
    "HOME",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "SSL_CERT_FILE",
    "PYTHONPATH",
    "PYTHONHOME",
    "DOCKER_HOST",
    "CONTAINER_HOST",
    "XDG_RUNTIME_DIR",
];

pub struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    environment: Vec<(String, OsString)>,
    pub timeout: Duration,
    pub log: Log,
}

impl Program {
    pub fn find(
        name: &str,
        arguments: Vec<String>,
        options: &ScriptOptions,
        threshold: Option<f64>,
    ) -> Result<Self, String> {
        let path =
            locate(name).ok_or_else(|| format!("there is no executable program {name:?}"))?;
        if has_unusable_first_line(&path) {
            return Err(format!(
                "Linux cannot read the #! line of {name:?}, which has a byte order mark or ends in CRLF; \
                 put the interpreter's name before the file's"
            ));
        }
        let names = INHERITED.into_iter().chain(options.script_env.iter().map(String::as_str));
        let inherited = names.filter_map(|name| Some((name.to_owned(), std::env::var_os(name)?)));
        let threshold = threshold.map(|limit| ("THRESHOLD".into(), limit.to_string().into()));
        let environment = inherited.chain(threshold).collect();
        Ok(Self {
            path,
            arguments,
            environment,
            timeout: options.script_timeout,
            log: Log::default(),
        })
    }

    pub fn command(&self, group: &Group) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).process_group(group.id());
        command.env_clear().envs(self.environment.iter().cloned());
        command
    }
}

fn locate(name: &str) -> Option<PathBuf> {
    let folders = match std::env::var_os("PATH") {
        _ if name.contains('/') => ".".into(),
        folders => folders.unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into()),
    };
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    })
}

fn has_unusable_first_line(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).ok();
    let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    without_byte_order_mark(line).starts_with(b"#!") && (line[0] != b'#' || line.ends_with(b"\r"))
}
