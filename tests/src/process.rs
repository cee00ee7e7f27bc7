use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{PATIENCE, poll_for};

/// A binary of this workspace, from the same build as the running one.
pub fn binary(name: &str) -> PathBuf {
    let own = std::env::current_exe().unwrap();
    let found = own.ancestors().skip(1).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built; run `cargo build --workspace` first"))
}

/// The Python 3 interpreter itself, since `python3` may be a slow wrapper around it.
pub fn python() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        let ask = ["-c", "import sys; print(sys.executable)"];
        Process::spawn(Command::new("python3").args(ask)).wait().success()
    });
    PATH.trim_end()
}

/// An HTTP client that takes any status as an answer.
pub fn http() -> ureq::Agent {
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .timeout_global(Some(PATIENCE))
        .build()
        .into()
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `ferroflow` to its end.
pub fn ferroflow(args: &[&str], stdin: impl AsRef<[u8]>) -> Finished {
    let mut process = Process::start("ferroflow", args);
    // A refusal closes the pipe early.
    process.stdin().write_all(stdin.as_ref()).ok();
    process.wait()
}

/// A child in a folder of its own, which also holds its output. It dies with this value.
pub struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    pub fn start(name: &str, args: &[impl AsRef<OsStr>]) -> Self {
        Self::spawn(Command::new(binary(name)).args(args))
    }

    pub fn spawn(command: &mut Command) -> Self {
        Self::launch(command, None)
    }

    /// Like `spawn`, with standard output elsewhere.
    pub fn spawn_to(command: &mut Command, stdout: impl Into<Stdio>) -> Self {
        Self::launch(command, Some(stdout.into()))
    }

    fn launch(command: &mut Command, stdout: Option<Stdio>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log = |name| File::create(folder.path().join(name)).unwrap();
        command.current_dir(&folder).env("TMPDIR", folder.path());
        let child = command
            .stdin(Stdio::piped())
            .stdout(stdout.unwrap_or(log("stdout").into()))
            .stderr(log("stderr"))
            .spawn()
            .unwrap();
        Self { child, folder }
    }

    /// Dropping the result ends the input.
    pub fn stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(self.path("stdout")).unwrap())
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(self.path("stderr")).unwrap())
    }

    /// The rest of the first line of either output that holds `text`.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> String {
        let find = || {
            Some(
                (self.stderr() + &self.stdout()).split_once(text)?.1.split_once('\n')?.0.to_owned(),
            )
        };
        poll_for(PATIENCE, find).unwrap_or_else(|| panic!("{text:?} was never logged"))
    }

    /// The address of `path`, for a process that was given port 0.
    pub fn url(&self, path: &str) -> String {
        let address = self.wait_for_log("listening on ");
        format!("http://127.0.0.1:{}{path}", address.rsplit(':').next().unwrap())
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let mut response = http().get(self.url(path)).call().unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    pub fn post(&self, body: impl AsRef<[u8]>) -> u16 {
        http()
            .post(self.url("/"))
            .content_type("application/json")
            .send(body.as_ref())
            .unwrap()
            .status()
            .as_u16()
    }

    /// The sum of the series whose lines hold all of `parts`.
    pub fn metric(&self, parts: &[&str]) -> f64 {
        let text = self.get("/actuator/prometheus").1;
        let series = text
            .lines()
            .filter(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// How it ended, if it has.
    pub fn ending(&mut self) -> Option<String> {
        self.child.try_wait().unwrap().map(|status| status.to_string())
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert_eq!(self.ending(), None, "{} ended by itself", self.child.id());
    }

    #[track_caller]
    pub fn wait(mut self) -> Finished {
        let status =
            poll_for(PATIENCE, || self.child.try_wait().unwrap()).expect("the process did not end");
        Finished { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Sends SIGTERM, and expects exit code 0.
    #[track_caller]
    pub fn stop(self) -> Finished {
        self.signal(Signal::TERM);
        let finished = self.wait();
        assert_eq!(finished.code, Some(0), "{}", finished.stderr);
        finished
    }

    /// User and system time of all threads.
    pub fn cpu_time(&self) -> Duration {
        let pid = nix::unistd::Pid::from_raw(self.child.id() as i32);
        nix::time::clock_getcpuclockid(pid).and_then(|clock| clock.now()).unwrap().into()
    }

    /// Of the live threads whose names hold `part`.
    pub fn cpu_time_of(&self, part: &str) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let nanos = threads.flatten().filter_map(|thread| {
            let read = |file| fs::read_to_string(thread.path().join(file)).ok();
            read("comm").filter(|name| name.contains(part))?;
            read("schedstat")?.split(' ').next()?.parse::<u64>().ok()
        });
        Duration::from_nanos(nanos.sum())
    }

    /// The most memory that was ever resident, in bytes.
    pub fn peak_memory(&self) -> u64 {
        self.memory("VmHWM:")
    }

    pub fn resident_memory(&self) -> u64 {
        self.memory("VmRSS:")
    }

    /// Without the pages of files, which come and go with the machine's cache.
    pub fn anonymous_memory(&self) -> u64 {
        self.memory("RssAnon:")
    }

    fn memory(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kilobytes = status.split_once(field).unwrap().1.split_whitespace().next().unwrap();
        kilobytes.parse::<u64>().unwrap() << 10
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
        if std::thread::panicking() {
            let log = self.stderr();
            eprintln!(
                "--- standard error of {} ---\n{}",
                self.child.id(),
                &log[log.floor_char_boundary(log.len().saturating_sub(4000))..]
            );
        }
    }
}
