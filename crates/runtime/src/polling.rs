//! Drives a poller for as long as its segment grants it the cursor.

use std::future::pending;

use ferroflow_app::{Cursor, Error, Inlet, Poll, Poller, Refused, Result, Then};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::wall_clock;

/// A single run that never ended would hide an outage from its scheduler.
const MAX_FAILURES_OF_A_SINGLE_RUN: u32 = 20;

/// The right to poll. It ends when the next one is granted, or none.
#[derive(Clone)]
pub struct Lease {
    pub number: u64,
    pub cursor: Option<Vec<u8>>,
}

pub struct Driver {
    pub poller: Box<dyn Poller>,
    pub inlet: Inlet,
    /// Whether to end on catching up.
    pub is_once: bool,
}

impl Driver {
    pub async fn run(mut self, mut leases: watch::Receiver<Option<Lease>>) -> Result<()> {
        // This outlives a lease, so that failures downstream cannot hasten the requests.
        let mut ready_at = Instant::now();
        loop {
            let lease = leases.borrow_and_update().clone();
            tokio::select! {
                result = self.poll(lease, &mut ready_at) => return result,
                changed = leases.changed() => if changed.is_err() {
                    return Ok(());
                },
            }
        }
    }

    /// Never returns without a lease, or once the lease has ended.
    async fn poll(&mut self, lease: Option<Lease>, ready_at: &mut Instant) -> Result<()> {
        let Some(Lease { number, cursor: mut committed }) = lease else { return pending().await };
        self.poller.resume(committed.as_deref(), wall_clock())?;
        let mut failures = 0;
        loop {
            sleep_until(*ready_at).await;
            let Poll { messages, cursor, then } = self.poller.poll(wall_clock()).await?;
            if let Some(pause) = then.pause() {
                *ready_at = Instant::now() + pause;
            }
            if !messages.is_empty() || committed.as_ref() != Some(&cursor) {
                committed = Some(cursor.clone());
                let cursor = Cursor { lease: number, value: cursor };
                match self.inlet.send_all(messages, Some(cursor)).await {
                    Ok(()) => {}
                    Err(Refused::Closed) => return pending().await,
                    Err(unfit) => return Err(Error::fatal(unfit)),
                }
            }
            failures = if let Then::Retry(_) = then { failures + 1 } else { 0 };
            if self.is_once && failures == MAX_FAILURES_OF_A_SINGLE_RUN {
                return Err(Error::fatal(format!(
                    "gave up after {failures} requests in a row that failed, as logged above, or stayed empty"
                )));
            }
            if then == Then::End || (self.is_once && matches!(then, Then::Rest(_))) {
                return Ok(());
            }
        }
    }
}
