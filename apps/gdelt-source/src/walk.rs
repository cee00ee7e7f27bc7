//! What to ask for next, and how far an answer moves the cursor.
//!
//! The cursor follows the data. It moves only on a page that shows a later batch, and stays
//! `OVERLAP` behind the newest, since a batch becomes visible in pieces. Only history, which no
//! longer changes, is walked by the calendar.

use std::ops::Range;

use ferroflow_app::Millis;

use crate::api::{Order, PAGE_SIZE, Request};
use crate::article::{Article, newest};
use crate::cursor::Cursor;
use crate::dig::Dig;
use crate::{BATCH, HOUR, MINUTE};

const DAY: Millis = 24 * HOUR;
const OVERLAP: Millis = 2 * BATCH;
/// The API rejects a window under about 31 minutes.
const MIN_WINDOW: Millis = 35 * MINUTE;
/// Up to this length, a window's end overshoots by no more than a batch.
const BACKFILL_WINDOW: Millis = DAY;
/// A backfill that ends this long ago is history: the newest article is seldom older.
const RECENT: Millis = 2 * HOUR;
/// The API searches three months at a time. A live cursor older than that cannot ask up to now.
const LIVE_REACH: Millis = 80 * DAY;
const LIVE_WINDOW: Millis = 30 * DAY;
/// How often `{}` must come before it is believed, and before giving up where it cannot be true.
const TRIES_IF_PLAUSIBLE: u32 = 3;
const TRIES_IF_INHABITED: u32 = 10;

/// One pass from the cursor onwards, a page at a time.
struct Round {
    position: Millis,
    until: Millis,
    /// Batches before this can no longer grow. The cursor goes no further in this round.
    settled_before: Millis,
    /// The page from the new end that the round began with, and that it ends by sending, since
    /// the last minutes are too short a window to ask for. `None` for history.
    newest_page: Option<Vec<Article>>,
}

pub struct Walk {
    pub cursor: Cursor,
    end: Option<Millis>,
    round: Option<Round>,
    dig: Option<Dig>,
    blanks: u32,
    asked_at: Millis,
}

/// What came of a page.
#[derive(Default)]
pub struct Progress {
    /// The articles that have not been sent before, oldest first.
    pub fresh: Vec<Article>,
    pub gap: Option<Range<Millis>>,
    /// A window of history that counts as empty.
    pub empty_window: Option<Range<Millis>>,
    /// The page was empty, and is asked for again.
    pub is_doubted: bool,
    pub has_caught_up: bool,
}

impl Walk {
    pub fn new(cursor: Cursor, end: Option<Millis>) -> Self {
        Self { cursor, end, round: None, dig: None, blanks: 0, asked_at: 0 }
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some_and(|end| self.cursor.from >= end)
    }

    /// `None` if it is too early to ask.
    pub fn request(&mut self, now: Millis) -> Option<Request> {
        self.asked_at = now;
        if let Some(dig) = &self.dig {
            return dig.request();
        }
        let from = self.cursor.from;
        if let (None, Some(until)) = (&self.round, self.history_until(now)) {
            self.round =
                Some(Round { position: from, until, settled_before: until, newest_page: None });
        }
        let (start, end, order) = match self.round {
            Some(Round { position, until, .. }) => {
                (position, until.max(position + MIN_WINDOW).min(now), Order::OldestFirst)
            }
            // One page often holds all. If not, it tells which batches are settled.
            None => (from, now, Order::NewestFirst),
        };
        (end - start >= MIN_WINDOW).then_some(Request {
            start,
            end,
            order,
            narrowing: String::new(),
        })
    }

    /// The end of the next window, if the cursor stands in history.
    fn history_until(&self, now: Millis) -> Option<Millis> {
        let from = self.cursor.from;
        match self.end {
            Some(end) if end <= now - RECENT => Some(end.min(from + BACKFILL_WINDOW)),
            _ => (from < now - LIVE_REACH).then_some(from + LIVE_WINDOW),
        }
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
        let is_inhabited = match (&self.round, &self.dig) {
            (_, Some(dig)) => dig.expects_articles(),
            (Some(round), None) => self.is_inhabited(round),
            (None, None) => self.cursor.batches().any(|batch| batch > self.cursor.from),
        };
        if is_inhabited { TRIES_IF_INHABITED } else { TRIES_IF_PLAUSIBLE }
    }

    /// Whether an article has been seen in what is left of the round.
    fn is_inhabited(&self, round: &Round) -> bool {
        let rest = round.position..round.until;
        round.newest_page.is_some() || self.cursor.batches().any(|batch| rest.contains(&batch))
    }

    fn take_newest(&mut self, mut page: Vec<Article>, progress: &mut Progress) {
        let from = self.cursor.from;
        let newest = newest(&page).unwrap_or(from);
        let is_all = page.len() < PAGE_SIZE;
        page.sort_by_key(|article| article.batch);
        let until = newest.max(from) + BATCH;
        let position = if is_all { until } else { from };
        self.move_on(
            Round { position, until, settled_before: newest - OVERLAP, newest_page: Some(page) },
            progress,
        );
    }

    fn take_oldest(&mut self, round: Round, page: Vec<Article>, progress: &mut Progress) {
        if page.is_empty() && self.is_inhabited(&round) {
            // That is throttling, however long it lasts. The round begins again.
            progress.is_doubted = true;
            return;
        }
        progress.empty_window = page.is_empty().then_some(round.position..round.until);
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
        if self.end.is_some() {
            progress.gap.clone().into_iter().for_each(|gap| self.cursor.gaps.add(gap));
            progress
                .empty_window
                .clone()
                .into_iter()
                .for_each(|it| self.cursor.empty_windows.add(it));
        }
        let is_over = round.position >= round.until || round.position > self.asked_at - MIN_WINDOW;
        if let Some(page) = round.newest_page.as_ref().filter(|_| is_over) {
            progress.fresh.extend(self.admit(page.iter()));
            progress.has_caught_up = true;
        }
        self.cursor.advance_to(round.position.min(round.settled_before));
        self.round = (!is_over).then_some(round);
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
