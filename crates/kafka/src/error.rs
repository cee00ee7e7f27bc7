use std::fmt::Display;

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// What was not committed is in doubt. Start again from what Kafka holds.
    #[error("{0}")]
    Transient(String),
    /// Trying again cannot help.
    #[error("{0}")]
    Fatal(String),
    /// A wait was given up, because the process is shutting down.
    #[error("stopped while waiting for Kafka")]
    Stopped,
}

impl Error {
    /// The failure of `action`, which completes "cannot …".
    pub(crate) fn of(action: impl Display, error: &KafkaError) -> Self {
        match error {
            KafkaError::Transaction(error) => Self::coded(action, error.code(), error.string()),
            KafkaError::ClientCreation(reason) => Self::Fatal(format!("cannot {action}: {reason}")),
            KafkaError::AdminOp(code) => Self::coded(action, *code, code),
            _ => Self::coded(action, error.rdkafka_error_code().unwrap_or(Code::Fail), error),
        }
    }

    pub(crate) fn coded(action: impl Display, code: Code, reason: impl Display) -> Self {
        let message = format!("cannot {action}: {reason}");
        if is_permanent(code) && !is_cut_off(&message) {
            Self::Fatal(message)
        } else {
            Self::Transient(message)
        }
    }
}

impl From<ferroflow_properties::Error> for Error {
    fn from(error: ferroflow_properties::Error) -> Self {
        Self::Fatal(error.to_string())
    }
}

/// librdkafka reports any failure during a SASL handshake as one of authentication.
pub(crate) fn is_cut_off(reason: &str) -> bool {
    ["Local: Timed out", "Local: Broker transport failure"].iter().any(|it| reason.contains(it))
}

/// Whether only an operator can mend the cause.
fn is_permanent(code: Code) -> bool {
    matches!(
        code,
        Code::Authentication
            | Code::SaslAuthenticationFailed
            | Code::TopicAuthorizationFailed
            | Code::GroupAuthorizationFailed
            | Code::ClusterAuthorizationFailed
            | Code::TransactionalIdAuthorizationFailed
            | Code::InconsistentGroupProtocol
            | Code::InvalidSessionTimeout
            | Code::InvalidTransactionTimeout
            | Code::InvalidConfig
            | Code::InvalidPartitions
            | Code::InvalidReplicationFactor
            | Code::InvalidTopic
            | Code::PolicyViolation
            | Code::InvalidRecord
            | Code::InvalidTimestamp
            | Code::MessageSizeTooLarge
            | Code::MessageBatchTooLarge
            | Code::UnsupportedFeature
            | Code::UnsupportedVersion
            | Code::UnsupportedCompressionType
            | Code::BadCompression
            | Code::NotImplemented
    )
}
