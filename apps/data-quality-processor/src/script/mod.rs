//! A team's own program as a rule. It judges a whole batch at a time, on several workers.

mod command;
mod group;
mod log;
mod program;
mod python;
mod running;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use ferroflow_app::{
    Batch, Counter, Error, Lookahead, Message, Meters, Result, Wait, json, without_byte_order_mark,
};
use futures_util::future::join_all;
use program::Program;
use python::Python;
use tokio::runtime::Runtime;

use crate::options::ScriptOptions;

/// Linux takes 128 KB for a variable, with its name and a final zero.
const MAX_VARIABLE_BYTES: usize = (128 << 10) - "RECORD=\0".len();
const MAX_CHUNK_RECORDS: usize = 1024;
const LIFE_SIGN_INTERVAL: Duration = Duration::from_millis(100);

/// Whether a record is valid, or why the script could not judge it.
type Answer = Result<bool, String>;

pub struct Script {
    kind: Kind,
    /// Made by the thread that uses it, since an async context must not drop one.
    runtime: Option<Runtime>,
    verdicts: VecDeque<Result<bool>>,
    errors: Counter,
}

enum Kind {
    Command(Program, Vec<command::Worker>),
    Python(Python, Vec<python::Worker>),
}

/// A record that waits for an answer.
struct Case<'a> {
    /// Its place in the batch.
    index: usize,
    record: &'a [u8],
    answer: Answer,
}

impl Script {
    /// `None` if the options name no script.
    pub fn new(options: &ScriptOptions, threshold: Option<f64>) -> Result<Option<Self>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = options.workers.map_or(cores.clamp(2, 4), |count| count.get().into());
        let kind = match (&options.command, &options.python) {
            (Some(line), _) => {
                let program = command::program(line, options, threshold)
                    .map_err(|cause| Error::Fatal(format!("cannot use `command`: {cause}")))?;
                Kind::Command(program, (0..workers).map(|_| Default::default()).collect())
            }
            (_, Some(path)) => {
                let python = new_runtime()?.block_on(Python::load(path, options, threshold));
                let python = python
                    .map_err(|cause| Error::Fatal(format!("cannot load {path:?}: {cause}")))?;
                Kind::Python(python, (0..workers).map(|_| Default::default()).collect())
            }
            _ => return Ok(None),
        };
        Ok(Some(Self {
            kind,
            runtime: None,
            verdicts: VecDeque::new(),
            errors: Counter::default(),
        }))
    }

    pub fn register_meters(&mut self, meters: &Meters) {
        let help = "Attempts in which a script could not judge a record";
        self.errors = meters.counter("script_errors", help, &[]);
    }

    /// Whether the next message of the prepared batch is valid.
    pub fn next_verdict(&mut self) -> Result<bool> {
        self.verdicts
            .pop_front()
            .ok_or_else(|| Error::fatal("the script has not seen this record"))?
    }
}

impl Lookahead for Script {
    fn width(&self) -> usize {
        match &self.kind {
            Kind::Command(_, workers) => workers.len(),
            Kind::Python(_, workers) => workers.len(),
        }
    }

    fn prepare(&mut self, batch: &Batch, wait: &mut dyn Wait) -> Result<()> {
        let runtime = match &mut self.runtime {
            Some(runtime) => runtime,
            none => none.insert(new_runtime()?),
        };
        self.verdicts.clear();
        let mut cases = Vec::new();
        for (index, message) in batch.iter().enumerate() {
            self.verdicts.push_back(self.kind.admit(message).map(|record| {
                cases.push(Case { index, record, answer: Err(String::new()) });
                false
            }));
        }
        while runtime.block_on(attend(self.kind.judge(&mut cases), wait)) {
            for Case { index, answer, .. } in &cases {
                self.verdicts[*index] = answer.clone().map_err(|reason| {
                    Error::Transient(format!("the script could not judge the record: {reason}"))
                });
            }
            cases.retain(|case| case.answer.is_err());
            self.errors.inc_by(cases.len() as u64);
            if cases.is_empty() || !wait.back_off() {
                break;
            }
        }
        Ok(())
    }
}

impl Kind {
    /// The record as the script is to get it.
    fn admit<'a>(&self, message: Message<'a>) -> Result<&'a [u8]> {
        let record = crate::record(message)?;
        json::members(record, drop)?;
        let record = without_byte_order_mark(record);
        let is_in_variable = !matches!(self, Self::Python(python, _) if python.calls_function);
        if is_in_variable && record.len() > MAX_VARIABLE_BYTES {
            return Err(Error::BadRecord(format!(
                "the record has {} bytes, and the variable RECORD holds at most {MAX_VARIABLE_BYTES}; \
                 with --python, `validate(record)` takes any size",
                record.len()
            )));
        }
        Ok(record)
    }

    async fn judge(&mut self, cases: &mut [Case<'_>]) {
        match self {
            Self::Command(program, workers) => {
                share(cases, 1, workers, async |worker, cases| worker.judge(program, cases).await)
                    .await;
            }
            Self::Python(python, workers) => {
                // Several chunks for each worker, so that they finish at about the same time.
                let size = cases.len().div_ceil(4 * workers.len()).clamp(1, MAX_CHUNK_RECORDS);
                share(cases, size, workers, async |worker, cases| {
                    worker.judge(python, cases).await
                })
                .await;
            }
        }
        // Lets what the script last wrote to standard error reach the log.
        tokio::task::yield_now().await;
    }
}

/// Hands the next chunk of `cases` to whichever worker is free.
async fn share<Worker>(
    cases: &mut [Case<'_>],
    chunk_size: usize,
    workers: &mut [Worker],
    judge: impl AsyncFn(&mut Worker, &mut [Case<'_>]),
) {
    let chunks = RefCell::new(cases.chunks_mut(chunk_size));
    let next_chunk = || chunks.borrow_mut().next();
    let work = async |worker: &mut Worker| {
        while let Some(chunk) = next_chunk() {
            judge(worker, chunk).await;
        }
    };
    join_all(workers.iter_mut().map(&work)).await;
}

/// Tells whether `work` was done. If it is given up, dropping it kills its processes.
async fn attend(work: impl Future<Output = ()>, wait: &mut dyn Wait) -> bool {
    let mut work = std::pin::pin!(work);
    while wait.goes_on() {
        if tokio::time::timeout(LIFE_SIGN_INTERVAL, &mut work).await.is_ok() {
            return true;
        }
    }
    false
}

/// `work`, unless it takes longer than `limit`.
async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let result = tokio::time::timeout(limit, work).await;
    result.unwrap_or_else(|_| Err(format!("it gave no answer within {limit:?}")))
}

fn new_runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::fatal)
}
