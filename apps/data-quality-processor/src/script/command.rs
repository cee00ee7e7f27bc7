//! `--command`: a process for each record.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use super::group::Group;
use super::program::Program;
use super::running::Running;
use super::{Answer, Case, within};
use crate::options::ScriptOptions;

pub fn program(
    line: &str,
    options: &ScriptOptions,
    threshold: Option<f64>,
) -> Result<Program, String> {
    let words = shlex::split(line).ok_or("a quote is not closed")?;
    let (name, arguments) = words.split_first().ok_or("it is empty")?;
    Program::find(name, arguments.to_vec(), options, threshold)
}

#[derive(Default)]
pub struct Worker {
    /// Kept for as long as its processes end by themselves.
    group: Option<Group>,
}

impl Worker {
    pub async fn judge(&mut self, program: &Program, cases: &mut [Case<'_>]) {
        for case in cases {
            case.answer = within(program.timeout, self.run(program, case.record)).await;
        }
    }

    async fn run(&mut self, program: &Program, record: &[u8]) -> Answer {
        let group = self.group.take().unwrap_or_else(Group::new);
        let mut command = program.command(&group);
        command.env("RECORD", OsStr::from_bytes(record)).stdin(Stdio::null());
        let mut running = Running::start(&mut command, program)?;
        running.read_until(|_| false).await?;
        let exit = running.exit().await;
        self.group = Some(group);
        exit.and_then(|()| running.take_verdict())
    }
}
