pub type Result<T, E = Halt> = std::result::Result<T, E>;

/// Why a segment cannot go on as it is.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    /// The segment starts again from its last commit.
    #[error("{0}")]
    Transient(String),
    #[error("{0}")]
    Fatal(String),
    #[error("stopped while waiting for Kafka")]
    Stopped,
    #[error("standard output is closed")]
    OutputClosed,
}

impl From<ferroflow_kafka::Error> for Halt {
    fn from(error: ferroflow_kafka::Error) -> Self {
        match error {
            ferroflow_kafka::Error::Transient(reason) => Self::Transient(reason),
            ferroflow_kafka::Error::Fatal(reason) => Self::Fatal(reason),
            ferroflow_kafka::Error::Stopped => Self::Stopped,
        }
    }
}

/// For an app's error that belongs to no one record.
impl From<ferroflow_app::Error> for Halt {
    fn from(error: ferroflow_app::Error) -> Self {
        match error {
            ferroflow_app::Error::OutputClosed => Self::OutputClosed,
            other => Self::Fatal(other.to_string()),
        }
    }
}

impl From<ferroflow_state::Error> for Halt {
    fn from(error: ferroflow_state::Error) -> Self {
        Self::Fatal(error.to_string())
    }
}

impl From<ferroflow_properties::Error> for Halt {
    fn from(error: ferroflow_properties::Error) -> Self {
        Self::Fatal(error.to_string())
    }
}
