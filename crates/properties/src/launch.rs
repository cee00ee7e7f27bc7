use std::ffi::OsString;
use std::path::PathBuf;

/// Everything that a process is started with.
#[derive(Clone)]
pub struct Launch {
    /// The arguments, without the program's name.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub working_dir: PathBuf,
    /// The directory that holds the `config/` which Data Flow mounts in a pod.
    pub root: PathBuf,
}

impl Launch {
    /// The given arguments, with this process's environment and directories.
    pub fn of_process(args: Vec<String>) -> Self {
        let text = |raw: OsString| raw.to_string_lossy().into_owned();
        let env = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        Self { args, env, working_dir: ".".into(), root: "/".into() }
    }

    /// The given arguments, with no environment and no default files.
    pub fn of_args(args: &[&str]) -> Self {
        // No file can lie under a device.
        let nowhere = PathBuf::from("/dev/null");
        let args = args.iter().map(|&argument| argument.to_owned()).collect();
        Self { args, env: Vec::new(), working_dir: nowhere.clone(), root: nowhere }
    }
}
