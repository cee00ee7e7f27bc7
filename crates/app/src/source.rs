use std::pin::Pin;
use std::sync::{Arc, mpsc};

use ferroflow_message::{Batch, Message};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::{Poller, Result};

/// Brings messages in from outside.
pub trait Source: Send {
    /// Whether a sender waits for word that its message is safe, as an HTTP client does.
    fn answers_requests(&self) -> bool {
        false
    }

    /// Whether such a sender must prove who it is.
    fn authenticates(&self) -> bool {
        false
    }

    /// For a source that starts as a [`Poller`], which of its step's cursors it uses.
    fn cursor_name(&self) -> Option<String> {
        None
    }

    fn start(self: Box<Self>, inlet: Inlet) -> Running;
}

pub enum Running {
    /// Serves these routes on `server.port`, beside the actuator.
    Server(axum::Router),
    /// Runs until it is dropped at shutdown. If it ends, so does the stream's input.
    Task(Pin<Box<dyn Future<Output = Result<()>> + Send>>),
    Poller(Box<dyn Poller>),
}

/// Why a message is not known to be safe.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    /// The output cannot take this message, now or later.
    #[error("{0}")]
    Unfit(String),
    #[error("the stream is shutting down")]
    Closed,
}

/// A poller's place once the messages that come with it are sent.
pub struct Cursor {
    /// The number of the lease that it was polled under.
    pub lease: u64,
    pub value: Vec<u8>,
}

/// Messages on their way to the engine, which stamps them with the time.
pub struct Submission {
    pub batch: Batch,
    pub cursor: Option<Cursor>,
    receipt: oneshot::Sender<Result<(), Refused>>,
    _room: OwnedSemaphorePermit,
}

impl Submission {
    /// Whether the sender has stopped waiting, and so has told nobody that the messages are safe.
    pub fn is_abandoned(&self) -> bool {
        self.receipt.is_closed()
    }

    pub fn answer(self, result: Result<(), Refused>) {
        // A sender that has gone needs no answer.
        self.receipt.send(result).ok();
    }
}

/// A source's way into the stream. It holds a bounded amount, so a slow output slows the source.
#[derive(Clone)]
pub struct Inlet {
    queue: mpsc::Sender<Submission>,
    room: Arc<Semaphore>,
}

impl Inlet {
    const ROOM_BYTES: usize = 8 << 20;

    pub fn open() -> (Self, mpsc::Receiver<Submission>) {
        let (queue, receiver) = mpsc::channel();
        (Self { queue, room: Arc::new(Semaphore::new(Self::ROOM_BYTES)) }, receiver)
    }

    /// Ends once all that comes of the message is committed downstream.
    pub async fn send(&self, message: Message<'_>) -> Result<(), Refused> {
        let mut batch = Batch::default();
        batch.push(message);
        self.send_all(batch, None).await
    }

    /// Like `send`, for messages and a cursor that are committed together.
    pub async fn send_all(&self, batch: Batch, cursor: Option<Cursor>) -> Result<(), Refused> {
        self.submit(batch, cursor).await?.await.unwrap_or(Err(Refused::Closed))
    }

    /// Ends once the batch is queued. Dropping the receipt withdraws it, unless it is under way.
    pub async fn submit(
        &self,
        batch: Batch,
        cursor: Option<Cursor>,
    ) -> Result<oneshot::Receiver<Result<(), Refused>>, Refused> {
        // The floor stands for the bookkeeping, so that empty messages are bounded too.
        let size = batch.size().clamp(512, Self::ROOM_BYTES) as u32;
        let room = self.room.clone().acquire_many_owned(size).await.map_err(|_| Refused::Closed)?;
        let (receipt, receiver) = oneshot::channel();
        self.queue
            .send(Submission { batch, cursor, receipt, _room: room })
            .map_err(|_| Refused::Closed)?;
        Ok(receiver)
    }
}
