//! Process groups that end with the app, even if it is killed.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};

/// Its input ends when the app does. `PR_SET_PDEATHSIG` would miss a script's own children.
const GUARD: &str = "read -r _; kill -s KILL 0";

/// Dropping it kills all of its processes.
pub struct Group {
    /// `None` with no `/bin/sh`. That is a container, whose processes end together anyway.
    guard: Option<Child>,
}

impl Group {
    pub fn new() -> Self {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).env_clear().process_group(0);
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { guard: guard.spawn().ok() }
    }

    /// With no guard this is 0, which gives each process a group of its own.
    pub fn id(&self) -> i32 {
        self.guard.as_ref().map_or(0, |guard| guard.id() as i32)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        kill(self.id());
    }
}

/// Kills the group `id`, if there is one.
pub fn kill(id: i32) {
    let Some(id) = Pid::from_raw(id).filter(|id| kill_process_group(*id, Signal::KILL).is_ok())
    else {
        return;
    };
    // As process 1 of a container, the app also inherits a script's orphans.
    let reap = move || while waitpgid(id, WaitOptions::empty()).is_ok() {};
    std::thread::Builder::new().spawn(reap).ok();
}
