//! The loop of a segment that a source or standard input feeds.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use ferroflow_app::{Batch, Cursor, Message, Millis, Origin, Outcome, Refused, Submission};
use ferroflow_state::{Activity, Directory};

use super::{CursorKeeper, Segment, TICK};
use crate::halt::{Halt, Result};
use crate::metrics::StepMeter;
use crate::stages::Tick;
use crate::wall_clock;

/// A submission that is kept until it is committed, so that it can be sent again.
struct Pending {
    submission: Submission,
    stamp: Millis,
    /// Its place among the source's submissions, from 1.
    number: i64,
}

pub struct InletLoop {
    pub segment: Segment,
    pub queue: Receiver<Submission>,
    /// `None` for standard input, which is no step.
    pub source_meter: Option<StepMeter>,
    /// The durable copy of the state, with no broker.
    pub directory: Option<Directory>,
    /// For a source that polls.
    pub cursor: Option<CursorKeeper>,
    pub flushes: bool,
}

impl InletLoop {
    /// Each turn takes all that is waiting and commits it, so commits get larger under load.
    pub fn run(mut self) -> Result<()> {
        self.segment.outlet.reads_lines = self.source_meter.is_none();
        // With nothing to keep the state, even a signal ends the input for good.
        let is_volatile = self.segment.connection.is_none() && self.directory.is_none();
        self.reset_routers();
        let (mut pending, mut received, mut is_busy) = (Vec::new(), 0, false);
        let (mut has_ended, mut is_stopping) = (false, false);
        loop {
            let wait = if is_busy { Duration::ZERO } else { TICK };
            if !is_stopping {
                is_stopping = self.segment.is_stopping();
                if let Some(cursor) = self.cursor.as_mut().filter(|_| !is_stopping) {
                    cursor.tend(self.directory.as_ref())?;
                    if let (Some(pace), Some(consumer)) =
                        (&mut self.segment.outlet.pace, cursor.consumer())
                    {
                        pace.keep_present(consumer);
                    }
                }
                if self.segment.is_paused() && !is_stopping {
                    std::thread::sleep(TICK);
                    continue;
                }
                let first =
                    self.queue.recv_timeout(if is_stopping { Duration::ZERO } else { wait });
                has_ended = matches!(first, Err(RecvTimeoutError::Disconnected));
                let stamp = wall_clock();
                for submission in first.into_iter().chain(self.queue.try_iter()) {
                    received += 1;
                    match self.segment.chain().refusal(submission.batch.iter()) {
                        Some(refusal) => submission.answer(Err(Refused::Unfit(refusal))),
                        None => pending.push(Pending { submission, stamp, number: received }),
                    }
                }
            }
            let is_last = has_ended || (is_stopping && is_volatile);
            is_busy = self.deliver(&mut pending, is_last)?;
            let is_done = if is_last { !is_busy } else { is_stopping };
            if is_done {
                break;
            }
        }
        self.cursor.into_iter().for_each(CursorKeeper::close);
        match self.segment.outlet.printed_dead_letters {
            0 => Ok(()),
            count => Err(Halt::Fatal(format!("{count} dead letter(s) went to standard error"))),
        }
    }

    /// Commits and answers `pending`, and tells whether timers have more to do.
    fn deliver(&mut self, pending: &mut Vec<Pending>, is_last: bool) -> Result<bool> {
        let is_busy = loop {
            pending.retain(|Pending { submission, .. }| {
                let lease = self.cursor.as_ref().zip(submission.cursor.as_ref());
                !submission.is_abandoned()
                    && lease.is_none_or(|(keeper, cursor)| keeper.accepts(cursor))
            });
            match self.attempt(pending, is_last) {
                Err(Halt::Transient(reason)) => self.segment.recover(&reason)?,
                result => break result?,
            }
            self.cursor.iter_mut().for_each(CursorKeeper::revoke);
            self.reset_routers();
        };
        for Pending { submission, .. } in pending.drain(..) {
            if let Some(meter) = &mut self.source_meter {
                submission.batch.iter().for_each(|_| meter.count(Outcome::Sent));
                meter.count_outputs(submission.batch.len());
            }
            submission.answer(Ok(()));
        }
        Ok(is_busy)
    }

    fn attempt(&mut self, pending: &[Pending], is_last: bool) -> Result<bool> {
        let (reads_lines, mut batch) = (self.segment.outlet.reads_lines, Batch::default());
        for Pending { submission, stamp, number } in pending {
            for message in submission.batch.iter() {
                let offset = if reads_lines { message.origin.offset } else { *number };
                batch.push(Message {
                    timestamp: *stamp,
                    origin: Origin { offset, ..Origin::default() },
                    ..message
                });
            }
            if batch.is_full() {
                self.segment.process(&batch)?;
                batch.clear();
            }
        }
        self.segment.process(&batch)?;
        let activity = if is_last && self.flushes { Activity::Ended } else { Activity::Idle };
        let is_busy = self.segment.chain().tick(&mut Tick {
            lanes: vec![(0, activity)],
            at: wall_clock(),
            is_last,
        })?;

        self.commit(pending.last().and_then(|last| last.submission.cursor.as_ref()))?;
        Ok(is_busy)
    }

    fn commit(&mut self, cursor: Option<&Cursor>) -> Result<()> {
        self.segment.flush_sink()?;
        let mut cursor = self.cursor.as_mut().zip(cursor);
        match (&mut self.segment.outlet.producer, &mut cursor) {
            (Some(producer), Some((keeper, cursor))) => keeper.commit(cursor, producer)?,
            (Some(producer), None) if producer.has_uncommitted() => producer.commit(None)?,
            _ => {}
        }
        if let Some(directory) = &self.directory {
            let note = cursor.as_ref().map(|(keeper, cursor)| keeper.note(cursor));
            directory.commit(self.segment.keepers().map(|keeper| &mut keeper.store), note)?;
        }
        self.segment.note_commit()
    }

    /// All instances of a source count as one lane: they all stamp with the wall clock.
    fn reset_routers(&mut self) {
        self.segment
            .routers()
            .for_each(|router| router.reset(1, [(0, None)].into_iter(), wall_clock()));
    }
}
