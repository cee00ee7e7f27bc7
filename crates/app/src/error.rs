use std::fmt::Display;

use ferroflow_expression::Expression;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an error chooses what the engine does about it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The record is tried again, and becomes a dead letter if that does not help.
    #[error("{0}")]
    Transient(String),
    /// The record becomes a dead letter, and whatever was emitted for it is taken back.
    #[error("{0}")]
    BadRecord(String),
    /// The process exits with 1, and what is not committed is read again by the next one.
    #[error("{0}")]
    Fatal(String),
    /// Whoever read standard output has gone. The process ends quietly and commits no more.
    #[error("standard output is closed")]
    OutputClosed,
}

impl Error {
    pub fn bad_record(reason: impl Display) -> Self {
        Self::BadRecord(reason.to_string())
    }

    /// For a record of which `option`'s expression makes no `what`.
    pub fn lacking(
        what: &str,
        option: &str,
        expression: &Expression,
        reason: impl Display,
    ) -> Self {
        Self::BadRecord(format!("no {what} by {option} `{expression}`: {reason}"))
    }

    pub fn fatal(reason: impl Display) -> Self {
        Self::Fatal(reason.to_string())
    }

    /// A failed write to standard output.
    pub fn of_output(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::Fatal(format!("cannot write to standard output: {error}")),
        }
    }
}

impl From<ferroflow_expression::EvalError> for Error {
    fn from(error: ferroflow_expression::EvalError) -> Self {
        Self::bad_record(error)
    }
}

impl From<ferroflow_expression::json::Error> for Error {
    fn from(error: ferroflow_expression::json::Error) -> Self {
        Self::bad_record(error)
    }
}

impl From<ferroflow_state::Error> for Error {
    fn from(error: ferroflow_state::Error) -> Self {
        Self::fatal(error)
    }
}
