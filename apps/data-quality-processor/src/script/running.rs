//! A script's process, and what its output means.

use std::process::Stdio;

use ferroflow_app::excerpt;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::log::Log;
use super::program::Program;
use super::{Answer, group};

/// No more is kept of a line, so a flood of output takes no memory.
const MAX_LINE_BYTES: usize = 1000;

/// Dropping it kills the process.
pub struct Running {
    pub child: Child,
    stdout: Lines<ChildStdout>,
    /// The last line of standard output that was not blank.
    last_line: Vec<u8>,
    /// Ends with the last such line of standard error.
    last_complaint: JoinHandle<Vec<u8>>,
}

impl Running {
    pub fn start(command: &mut Command, program: &Program) -> Result<Self, String> {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| format!("it cannot be started: {error}"))?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).ok_or("it has no pipes")?;
        let last_complaint = tokio::spawn(log_lines(Lines::new(stderr), program.log.clone()));
        Ok(Self { child, stdout: Lines::new(stdout), last_line: Vec::new(), last_complaint })
    }

    /// Reads standard output up to a line that `is_end`, and gives that; `None` if all is read.
    pub async fn read_until(
        &mut self,
        is_end: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<&[u8]>, String> {
        while self.stdout.advance().await.map_err(|error| error.to_string())? {
            if is_end(&self.stdout.line) {
                return Ok(Some(&self.stdout.line));
            }
            self.last_line.clone_from(&self.stdout.line);
        }
        Ok(None)
    }

    /// Waits for the process to end, which it must do with status 0.
    pub async fn exit(&mut self) -> Result<(), String> {
        let complaint = (&mut self.last_complaint).await.unwrap_or_default();
        match self.child.wait().await.map_err(|error| error.to_string())? {
            status if status.success() => Ok(()),
            status if complaint.is_empty() => Err(format!("it ended with {status}")),
            status => Err(format!("it ended with {status}: {}", excerpt(&complaint, usize::MAX))),
        }
    }

    /// The verdict in what was read since the last one was taken.
    pub fn take_verdict(&mut self) -> Answer {
        let verdict = match self.last_line.trim_ascii() {
            b"VALID" => Ok(true),
            b"INVALID" => Ok(false),
            b"" => Err("it printed neither VALID nor INVALID".into()),
            line => Err(format!("its last line is `{}`, not VALID or INVALID", excerpt(line, 100))),
        };
        self.last_line.clear();
        verdict
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.last_complaint.abort();
        if let Some(id) = self.child.id() {
            self.child.start_kill().ok();
            // A program such as `timeout` leaves our group for one of its own.
            group::kill(id as i32);
        }
    }
}

async fn log_lines(mut stderr: Lines<ChildStderr>, log: Log) -> Vec<u8> {
    let mut last = Vec::new();
    while stderr.advance().await.unwrap_or(false) {
        log.write(&stderr.line);
        last.clone_from(&stderr.line);
    }
    last
}

struct Lines<Pipe> {
    pipe: BufReader<Pipe>,
    line: Vec<u8>,
}

impl<Pipe: AsyncRead + Unpin> Lines<Pipe> {
    fn new(pipe: Pipe) -> Self {
        Self { pipe: BufReader::new(pipe), line: Vec::new() }
    }

    /// Moves on to the next line that is not blank, and tells whether there is one.
    async fn advance(&mut self) -> std::io::Result<bool> {
        self.line.clear();
        let mut is_cut = false;
        loop {
            let bytes = self.pipe.fill_buf().await?;
            let (line_feed, is_last) =
                (bytes.iter().position(|byte| *byte == b'\n'), bytes.is_empty());
            let piece = &bytes[..line_feed.unwrap_or(bytes.len())];
            let (kept, rest) = piece.split_at(piece.len().min(MAX_LINE_BYTES - self.line.len()));
            self.line.extend_from_slice(kept);
            is_cut |= !rest.trim_ascii().is_empty();
            let read = piece.len() + usize::from(line_feed.is_some());
            self.pipe.consume(read);
            if line_feed.is_some() || is_last {
                self.line.truncate(self.line.trim_ascii_end().len());
                self.line.extend_from_slice(if is_cut { "…".as_bytes() } else { b"" });
                if !self.line.is_empty() || is_last {
                    return Ok(!self.line.is_empty());
                }
            }
        }
    }
}
