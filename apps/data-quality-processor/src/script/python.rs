//! `--python`: long-lived interpreters. `worker.py` is their half, and describes the protocol.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use ferroflow_app::excerpt;
use tokio::io::AsyncWriteExt;

use super::group::Group;
use super::program::Program;
use super::running::Running;
use super::{Answer, Case, within};
use crate::file;
use crate::options::ScriptOptions;

const WORKER: &str = include_str!("worker.py");
/// Any Python can read this much. `-c` would let the working folder hide the standard library.
const BOOTSTRAP: &str = "import os, sys
if sys.version_info < (3, 7): sys.exit('--python needs Python 3.7 or later; use --command')
sys.path = list(filter(None, sys.path))
exec(os.environ.pop('FERROFLOW_WORKER'))";
/// A module may load a model, so it gets this long even if a record does not.
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Python {
    program: Program,
    /// Read once, so that all interpreters run the same version.
    source: Vec<u8>,
    pub calls_function: bool,
}

impl Python {
    /// Tries the file in one interpreter.
    pub async fn load(
        path: &Path,
        options: &ScriptOptions,
        threshold: Option<f64>,
    ) -> Result<Self, String> {
        let source = file::read(path)?;
        let arguments = ["-c", BOOTSTRAP, &path.to_string_lossy()].map(String::from).into();
        let program = Program::find(&options.interpreter, arguments, options, threshold)?;
        let python = Self { program, source, calls_function: false };
        let (_, mode) = python.start().await?;
        Ok(Self { calls_function: mode == "function", ..python })
    }

    /// A new interpreter, and the way in which it runs the file.
    async fn start(&self) -> Result<(Interpreter, String), String> {
        let (group, token) = (Group::new(), uuid::Uuid::new_v4().simple().to_string());
        let mut command = self.program.command(&group);
        command
            .env("FERROFLOW_WORKER", WORKER)
            .env("FERROFLOW_TOKEN", &token)
            .stdin(Stdio::piped());
        let running = Running::start(&mut command, &self.program)?;
        let mut interpreter = Interpreter { running, _group: group, token, receipts: 0 };
        let mode = within(LOAD_TIMEOUT.max(self.program.timeout), async {
            interpreter.send(&self.source).await;
            match interpreter.read_receipt().await? {
                Some(mode) => Ok(mode),
                None => {
                    interpreter.running.exit().await.and(Err("it exits as it is loaded".into()))
                }
            }
        });
        let mode = mode.await?;
        // What a module prints as it is loaded is no verdict.
        interpreter.running.take_verdict().ok();
        Ok((interpreter, mode))
    }
}

#[derive(Default)]
pub struct Worker {
    /// Taken out while it works, so that one which is interrupted dies and is never read again.
    idle: Option<Interpreter>,
    /// Before the next start. It grows while interpreters die with no verdict.
    pause: Duration,
}

impl Worker {
    pub async fn judge(&mut self, python: &Python, mut cases: &mut [Case<'_>]) {
        // An interpreter's end decides only the case that it was at.
        while let Err((at, answer)) = self.run(python, cases).await {
            if let Err(reason) = &answer {
                python
                    .program
                    .log
                    .write(format!("an interpreter is replaced, since {reason}").as_bytes());
            }
            self.pause = match answer {
                Ok(_) => Duration::ZERO,
                Err(_) => (2 * self.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE),
            };
            cases[at].answer = answer;
            cases = &mut cases[at + 1..];
        }
    }

    /// Judges `cases` in one interpreter. If that ends, tells at which case, and its answer.
    async fn run(
        &mut self,
        python: &Python,
        cases: &mut [Case<'_>],
    ) -> Result<(), (usize, Answer)> {
        if cases.is_empty() {
            return Ok(());
        }
        self.idle.take_if(|idle| !matches!(idle.running.child.try_wait(), Ok(None)));
        let mut interpreter = match self.idle.take() {
            Some(interpreter) => interpreter,
            None => {
                tokio::time::sleep(self.pause).await;
                python.start().await.map_err(|reason| (0, Err(reason)))?.0
            }
        };
        let mut request = Some(Vec::from_iter(cases.iter().map(|case| case.record)).join(&0));
        for (at, case) in cases.iter_mut().enumerate() {
            let reply = within(python.program.timeout, interpreter.reply(request.take())).await;
            case.answer = match reply {
                Ok(Reply::Answer(answer)) => answer,
                Ok(Reply::Last(answer)) => return Err((at, answer)),
                Err(reason) => return Err((at, Err(reason))),
            };
            self.pause = Duration::ZERO;
        }
        self.idle = Some(interpreter);
        Ok(())
    }
}

struct Interpreter {
    running: Running,
    _group: Group,
    token: String,
    receipts: u64,
}

enum Reply {
    Answer(Answer),
    /// The interpreter has exited, as it would have under `--command`.
    Last(Answer),
}

impl Interpreter {
    /// The reply for the next record, after sending `request` if there is one.
    async fn reply(&mut self, request: Option<Vec<u8>>) -> Result<Reply, String> {
        if let Some(request) = request {
            self.send(&request).await;
        }
        let Some(failure) = self.read_receipt().await? else {
            self.running.exit().await?;
            return Ok(Reply::Last(self.running.take_verdict()));
        };
        let verdict = self.running.take_verdict();
        Ok(Reply::Answer(if failure.is_empty() { verdict } else { Err(failure) }))
    }

    async fn send(&mut self, request: &[u8]) {
        let Some(stdin) = &mut self.running.child.stdin else { return };
        // If the interpreter has gone, reading tells why.
        stdin.write_all(&[&(request.len() as u64).to_be_bytes(), request].concat()).await.ok();
    }

    /// The next receipt's note; `None` if the output has ended.
    async fn read_receipt(&mut self) -> Result<Option<String>, String> {
        let token = self.token.as_bytes();
        let Some(line) = self.running.read_until(|line| line.starts_with(token)).await? else {
            return Ok(None);
        };
        let mut fields = line.splitn(3, |byte| *byte == b' ').skip(1);
        let number = fields.next().and_then(|number| str::from_utf8(number).ok()?.parse().ok());
        if number != Some(self.receipts) {
            return Err("its answers are out of step".into());
        }
        self.receipts += 1;
        Ok(Some(fields.next().map(|note| excerpt(note, usize::MAX)).unwrap_or_default()))
    }
}
