//! Keeps a segment alive, in its group and committing, however slow one of its apps is.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ferroflow_app::{Batch, Lookahead, Wait};
use ferroflow_kafka::{Consumer, Presence, Retry, Watch};

use crate::halt::{Halt, Result};
use crate::health::Pulse;

/// The work that a batch from Kafka is sized for.
const TURN: Duration = Duration::from_millis(500);
/// Within the minute for which a rebalance waits, and beyond three attempts at a hung script.
const TURN_LIMIT: Duration = Duration::from_secs(40);
const STOP_LIMIT: Duration = Duration::from_secs(5);
const PRESENCE_INTERVAL: Duration = Duration::from_secs(2);
const NAP: Duration = Duration::from_millis(100);

pub struct Pace {
    pulse: Arc<Pulse>,
    /// `None` unless the segment reads Kafka.
    presence: Option<Presence>,
    shown_at: Instant,
    least_records: usize,
    batch_limit: usize,
    may_grow: bool,
    /// False for a source, whose next poll would bring the same batch again.
    can_shrink: bool,
    /// `None` while timers make the outputs.
    turn: Option<Turn>,
    stopping_since: Option<Instant>,
}

/// One batch on its way through the segment.
struct Turn {
    began: Instant,
    records: usize,
    /// The time between attempts, which a smaller batch would take too.
    backed_off: Duration,
}

impl Pace {
    pub fn new(least_records: usize, pulse: Arc<Pulse>) -> Self {
        Self {
            pulse,
            presence: None,
            shown_at: Instant::now(),
            least_records,
            batch_limit: least_records,
            may_grow: false,
            can_shrink: false,
            turn: None,
            stopping_since: None,
        }
    }

    /// Call this before each poll.
    pub fn steer(&mut self, consumer: &mut Consumer) {
        consumer.limit_batches(self.batch_limit);
        self.can_shrink = true;
        self.keep_present(consumer);
    }

    /// For a consumer that only holds a place in its group.
    pub fn keep_present(&mut self, consumer: &Consumer) {
        (self.presence, self.shown_at) = (Some(consumer.presence()), Instant::now());
    }

    pub fn begin_turn(&mut self, records: usize) {
        self.turn = Some(Turn { began: Instant::now(), records, backed_off: Duration::ZERO });
    }

    pub fn end_turn(&mut self) {
        let Some(Turn { began, records, backed_off }) = self.turn.take() else { return };
        let work = began.elapsed().saturating_sub(backed_off);
        if work > 2 * TURN {
            self.shrink_to((records as f64 * TURN.div_duration_f64(work)) as usize);
        } else if work < TURN && records >= self.batch_limit {
            self.may_grow = true;
        }
    }

    /// Batches grow only here, so that between two that are given up, something is committed.
    pub fn note_commit(&mut self) {
        if std::mem::take(&mut self.may_grow) {
            self.batch_limit = self.batch_limit.saturating_mul(2);
        }
    }

    fn shrink_to(&mut self, records: usize) {
        (self.batch_limit, self.may_grow) = (records.max(self.least_records), false);
    }

    /// Lets `lookahead` prepare `batch`, and gives signs of life meanwhile.
    pub fn attend(
        &mut self,
        lookahead: &mut dyn Lookahead,
        batch: &Batch,
        retry: Retry,
        reads_lines: bool,
    ) -> Result<()> {
        let mut waiting = Waiting { pace: self, pauses: retry.waits(), halt: None };
        lookahead.prepare(batch, &mut waiting)?;
        match waiting.halt {
            // Unlike a topic or a sender, standard input does not bring its records again.
            Some(Halt::Stopped) if reads_lines => {
                Err(Halt::Fatal("stopped before all that was read had been processed".into()))
            }
            halt => halt.map_or(Ok(()), Err),
        }
    }

    fn show_life(&mut self) -> Result<()> {
        if self.pulse.is_stopping()
            && self.stopping_since.get_or_insert_with(Instant::now).elapsed() > STOP_LIMIT
        {
            return Err(Halt::Stopped);
        }
        let Some(presence) = &self.presence else { return Ok(()) };
        if self.shown_at.elapsed() >= PRESENCE_INTERVAL {
            presence.show();
            self.shown_at = Instant::now();
        }
        let is_too_long = |turn: &mut Turn| {
            self.can_shrink
                && turn.records > self.least_records
                && turn.began.elapsed() > TURN_LIMIT
        };
        let Some(Turn { records, .. }) = self.turn.take_if(is_too_long) else { return Ok(()) };
        self.shrink_to(0);
        Err(Halt::Transient(format!(
            "{records} records have taken over {} s, so fewer will be read at a time",
            TURN_LIMIT.as_secs()
        )))
    }
}

struct Waiting<'a, Pauses> {
    pace: &'a mut Pace,
    pauses: Pauses,
    halt: Option<Halt>,
}

impl<Pauses: Iterator<Item = Duration>> Wait for Waiting<'_, Pauses> {
    fn goes_on(&mut self) -> bool {
        self.halt = self.halt.take().or_else(|| self.pace.show_life().err());
        self.halt.is_none()
    }

    fn back_off(&mut self) -> bool {
        let Some(pause) = self.pauses.next() else { return false };
        let began = Instant::now();
        while let Some(rest) = pause.checked_sub(began.elapsed()).filter(|_| self.goes_on()) {
            std::thread::sleep(rest.min(NAP));
        }
        self.pace.turn.iter_mut().for_each(|turn| turn.backed_off += began.elapsed());
        self.goes_on()
    }
}
