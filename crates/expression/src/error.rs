use crate::json;

/// Why an expression is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}, at position {position}")]
pub struct SyntaxError {
    pub(crate) position: usize,
    pub(crate) reason: String,
}

impl SyntaxError {
    /// For the fault that follows the text `before`.
    pub(crate) fn after(before: &str, reason: impl Into<String>) -> Self {
        Self { position: before.chars().count() + 1, reason: reason.into() }
    }

    /// The character at fault, counting from 1.
    pub fn position(&self) -> usize {
        self.position
    }
}

/// Why an expression has no value for a message. It quotes nothing of the message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EvalError(pub(crate) String);

impl From<json::Error> for EvalError {
    fn from(error: json::Error) -> Self {
        Self(error.to_string())
    }
}
