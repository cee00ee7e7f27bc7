use std::pin::Pin;
use std::time::Duration;

use ferroflow_message::{Batch, Millis};

use crate::{Meters, Result};

/// A source that asks for its messages, and remembers its place in a cursor.
///
/// Of all instances, the engine lets one poll. It commits each cursor with the messages that it
/// stands for, before it polls again.
pub trait Poller: Send {
    /// Called once, before the first poll.
    fn register_meters(&mut self, _meters: &Meters) {}

    /// Goes back to the last committed cursor. This comes first, and again after any failure.
    fn resume(&mut self, cursor: Option<&[u8]>, now: Millis) -> Result<()>;

    /// Makes at most one request. The future is dropped if another instance takes over.
    fn poll(&mut self, now: Millis) -> Polling<'_>;
}

pub type Polling<'a> = Pin<Box<dyn Future<Output = Result<Poll>> + Send + 'a>>;

pub struct Poll {
    pub messages: Batch,
    pub cursor: Vec<u8>,
    pub then: Then,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    /// There is more to ask for, after this pause.
    GoOn(Duration),
    /// The request failed, or its empty reply is not believed. It is made again after this pause.
    Retry(Duration),
    /// The source has caught up, and asks again after this pause.
    Rest(Duration),
    End,
}

impl Then {
    /// How long until the next poll, if there is one.
    pub fn pause(self) -> Option<Duration> {
        match self {
            Self::GoOn(pause) | Self::Retry(pause) | Self::Rest(pause) => Some(pause),
            Self::End => None,
        }
    }
}
