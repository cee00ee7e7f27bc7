//! What to ask for next, and how far an answer moves the cursor.
//!
//! The cursor follows the data. It moves only on a page that shows a later batch, and stays
//! `OVERLAP` behind the newest, since a batch becomes visible in pieces. Only history, which no
//! longer changes, is walked by the calendar.

use std::ops::Range;

use ferroflow_app::Millis;

use crate::api::{Order, PAGE_SIZE, Request};
use crate::article::Article;
use crate::cursor::Cursor;
use crate::dig::Dig;
use crate::{BATCH, HOUR, MINUTE};

const OVERLAP: Millis = 2 * BATCH;
/// The API rejects a window under about 31 minutes.
const MIN_WINDOW: Millis = 35 * MINUTE;
/// Up to this length, a window's end overshoots by no more than a batch.
const HISTORY_WINDOW: Millis = 24 * HOUR;
/// A backfill that ends this long ago is history: the newest article is seldom older.
const RECENT: Millis = 2 * HOUR;
/// For a live cursor, history begins far beyond any stall of the index.
const LIVE_REACH: Millis = 30 * 24 * HOUR;
/// How often `{}` must come before it is believed, and before giving up where it cannot be true.
const TRIES_IF_PLAUSIBLE: u32 = 3;
const TRIES_IF_INHABITED: u32 = 10;

/// One pass from the cursor onwards, a page at a time.
struct Round {
    position: Millis,
    until: Millis,
    /// Batches before this can no longer grow. The cursor goes no further in this round.
    settled_before: Millis,
    is_history: bool,
}

pub struct Walk {
    pub cursor: Cursor,
    end: Option<Millis>,
    round: Option<Round>,
    dig: Option<Dig>,
    blanks: u32,
}

/// What came of a page.
#[derive(Default)]
pub struct Progress {
    /// The articles that have not been sent before, oldest first.
    pub fresh: Vec<Article>,
    pub gap: Option<Range<Millis>>,
    /// The page was empty, and is asked for again.
    pub is_doubted: bool,
    pub has_caught_up: bool,
}

impl Walk {
    pub fn new(cursor: Cursor, end: Option<Millis>) -> Self {
        Self { cursor, end, round: None, dig: None, blanks: 0 }
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some_and(|end| self.cursor.from >= end)
    }

    /// `None` if it is too early to ask.
    pub fn request(&mut self, now: Millis) -> Option<Request> {
        if let Some(dig) = &self.dig {
            return dig.request();
        }
        let from = self.cursor.from;
        let until = (from + HISTORY_WINDOW).min(self.end.unwrap_or(Millis::MAX));
        let is_history =
            until <= now - LIVE_REACH || self.end.is_some_and(|end| end <= now - RECENT);
        if self.round.is_none() && is_history {
            self.round = Some(Round { position: from, until, settled_before: until, is_history });
        }
        let (start, end, order) = match self.round {
            Some(Round { position, until, .. }) => {
                (position, until.max(position + MIN_WINDOW).min(now), Order::OldestFirst)
            }
            // One page often holds all. If not, it tells which batches are settled.
            None => (from, now, Order::NewestFirst),
        };
        if end - start < MIN_WINDOW {
            self.round = None;
            return None;
        }
        Some(Request { start, end, order, narrowing: String::new() })
    }

    /// Takes the answer to `request`.
    pub fn take(&mut self, page: Vec<Article>) -> Progress {
        if page.is_empty() && self.blanks + 1 < self.tries() {
            self.blanks += 1;
            return Progress { is_doubted: true, ..Progress::default() };
        }
        self.blanks = 0;
        let mut progress = Progress::default();
        match (self.round.take(), self.dig.take()) {
            (None, _) => self.take_newest(page, &mut progress),
            (Some(round), None) => self.take_oldest(round, page, &mut progress),
            (Some(round), Some(dig)) => self.take_slice(round, dig, page, &mut progress),
        }
        progress
    }

    /// Gives up on a request that the API rejects, if it is one that only a dig makes.
    pub fn take_rejection(&mut self) -> Option<Progress> {
        self.blanks = self.dig.as_ref().map(|_| TRIES_IF_INHABITED)?;
        Some(self.take(Vec::new()))
    }

    fn tries(&self) -> u32 {
        match (&self.round, &self.dig) {
            (None, _) => 1,
            (_, Some(dig)) if dig.expects_articles() => TRIES_IF_INHABITED,
            (Some(round), None) if self.is_inhabited(round) => TRIES_IF_INHABITED,
            _ => TRIES_IF_PLAUSIBLE,
        }
    }

    fn is_inhabited(&self, round: &Round) -> bool {
        self.cursor.batches().any(|batch| (round.position..round.until).contains(&batch))
    }

    fn take_newest(&mut self, mut page: Vec<Article>, progress: &mut Progress) {
        let from = self.cursor.from;
        let newest = newest(&page).unwrap_or(from);
        let settled_before = newest - OVERLAP;
        if page.len() >= PAGE_SIZE {
            let until = (newest.max(from) + BATCH).min(self.end.unwrap_or(Millis::MAX));
            self.round = Some(Round { position: from, until, settled_before, is_history: false });
            return;
        }
        page.sort_by_key(|article| article.batch);
        progress.fresh = self.admit(page.iter());
        self.cursor.advance_to(settled_before);
        progress.has_caught_up = true;
    }

    fn take_oldest(&mut self, round: Round, page: Vec<Article>, progress: &mut Progress) {
        if page.is_empty() {
            if !round.is_history {
                progress.has_caught_up = true;
                return;
            }
            match self.is_inhabited(&round) {
                true => progress.gap = Some(round.position..round.until),
                false if self.end.is_some() => {
                    self.cursor.empty_windows.add(round.position..round.until)
                }
                false => {}
            }
        }
        progress.fresh = self.admit(page.iter());
        let last = newest(&page).unwrap_or(Millis::MIN).max(round.position);
        let position = if page.len() < PAGE_SIZE || last >= round.until {
            round.until
        } else if last > round.position && page[0].batch != Some(last) {
            // The page ends within its last batch, so the next one begins with that.
            last
        } else if last < round.settled_before {
            (self.round, self.dig) = (Some(round), Some(Dig::new(last, page)));
            return;
        } else {
            // Digging takes many requests, so it waits until the batch is whole.
            last + BATCH
        };
        self.move_on(Round { position, ..round }, progress);
    }

    fn take_slice(
        &mut self,
        round: Round,
        mut dig: Dig,
        page: Vec<Article>,
        progress: &mut Progress,
    ) {
        progress.fresh = self.admit(page.iter().filter(|article| dig.holds(article)));
        dig.take(page);
        if dig.request().is_some() {
            (self.round, self.dig) = (Some(round), Some(dig));
            return;
        }
        let position = dig.batch + BATCH;
        progress.gap = dig.has_gap.then_some(dig.batch..position);
        self.move_on(Round { position, ..round }, progress);
    }

    fn move_on(&mut self, round: Round, progress: &mut Progress) {
        if let Some(gap) = progress.gap.clone().filter(|_| self.end.is_some()) {
            self.cursor.gaps.add(gap);
        }
        self.cursor.advance_to(round.position.min(round.settled_before));
        progress.has_caught_up = round.position >= round.until && !round.is_history;
        self.round = (round.position < round.until).then_some(round);
    }

    fn admit<'a>(&mut self, page: impl Iterator<Item = &'a Article> + Clone) -> Vec<Article> {
        let newest = newest(page.clone()).unwrap_or(Millis::MIN);
        let is_wanted = |article: &&Article| self.end.is_none_or(|end| article.batch < Some(end));
        page.filter(is_wanted)
            .filter(|article| self.cursor.admit(article, newest))
            .cloned()
            .collect()
    }
}

fn newest<'a>(page: impl IntoIterator<Item = &'a Article>) -> Option<Millis> {
    page.into_iter().filter_map(|article| article.batch).max()
}
