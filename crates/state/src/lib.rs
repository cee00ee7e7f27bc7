//! Keyed state and timers.
//!
//! A key has a *mark*, one time that expires by itself, and any number of *cells*, bytes with
//! an optional timer. A [`Partition`] holds them in memory and, past the [`Store`]'s budget, on
//! disk. It lists its uncommitted changes for a changelog, and can take them back.

mod cells;
mod clock;
mod disk;
mod format;
mod identity;
mod key_state;
mod marks;
mod partition;
mod store;

use std::path::PathBuf;

pub use clock::{Activity, Clock, Lane, Progress};
pub use disk::{Directory, Note};
pub use format::Digest;
pub use identity::Identity;
pub use key_state::KeyState;
pub use partition::{Fired, Partition};
pub use store::{Store, Usage};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the state directory {0:?} is in use by another process")]
    Locked(PathBuf),
    #[error("cannot use {0:?} for state: {1}")]
    Directory(PathBuf, std::io::Error),
    #[error("cannot keep state: {0}")]
    Io(#[from] std::io::Error),
    #[error("a state record is damaged, or was written by a later version of Ferroflow")]
    Format,
    #[error("the state was built with {what} {stored}, but this run has {given}")]
    Mismatch { what: &'static str, stored: String, given: String },
}

impl From<fjall::Error> for Error {
    fn from(error: fjall::Error) -> Self {
        match error {
            fjall::Error::Io(error) => Self::Io(error),
            other => Self::Io(std::io::Error::other(other)),
        }
    }
}
