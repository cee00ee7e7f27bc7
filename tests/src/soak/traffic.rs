//! A steady load on one stream, and the reading of its output.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::ledger::{Ledger, Sighting};

pub struct Traffic {
    pub stream: &'static str,
    ledger: Arc<Mutex<Ledger>>,
    /// Each ends when its sender is dropped.
    feeders: Vec<(Sender<()>, JoinHandle<()>)>,
    read: Box<dyn FnMut() -> Vec<Sighting>>,
}

impl Traffic {
    /// `read` gives the output that has come since its last call.
    pub fn new(stream: &'static str, read: impl FnMut() -> Vec<Sighting> + 'static) -> Self {
        Self { stream, ledger: Arc::default(), feeders: Vec::new(), read: Box::new(read) }
    }

    /// Calls `send` once in each interval, on a thread. It returns the records that are now due.
    pub fn feed(
        &mut self,
        interval: Duration,
        mut send: impl FnMut() -> Vec<String> + Send + 'static,
    ) {
        let ((running, stopped), ledger) = (channel(), self.ledger.clone());
        let feeder = std::thread::spawn(move || {
            loop {
                let (began, due) = (Instant::now(), send());
                ledger.lock().unwrap().expect(due);
                let rest = interval.saturating_sub(began.elapsed());
                if stopped.recv_timeout(rest) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        self.feeders.push((running, feeder));
    }

    pub fn stop_feeding(&mut self) {
        let (running, feeders): (Vec<_>, Vec<_>) = self.feeders.drain(..).unzip();
        drop(running);
        feeders.into_iter().for_each(|feeder| feeder.join().unwrap());
    }

    /// With all output up to now.
    pub fn ledger(&mut self) -> MutexGuard<'_, Ledger> {
        let (sightings, mut ledger) = ((self.read)(), self.ledger.lock().unwrap());
        sightings.into_iter().for_each(|sighting| ledger.see(sighting));
        ledger
    }
}
