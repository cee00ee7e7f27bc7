//! What the source tells its operator: metrics, log lines and a backfill's progress.

use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::time::Duration;

use ferroflow_app::{Counter, Gauge, Meters, Millis};

use crate::api::Refusal;
use crate::article::{Article, newest};
use crate::cursor::{Cursor, Wanted, Windows};
use crate::format_time;
use crate::walk::Progress;

/// In the order of [`Refusal`].
const REFUSALS: [&str; 4] = ["rate_limit", "status", "transport", "unreadable"];

pub struct Report {
    newest_article: Gauge,
    last_success: Gauge,
    articles: Counter,
    blanks: Counter,
    refusals: [Counter; 4],
    gaps: Counter,
    logged_percent: Option<Millis>,
}

impl Report {
    pub fn new(meters: &Meters) -> Self {
        let refusals = |kind| {
            meters.counter("gdelt_refusals", "Requests that must be made again", &[("kind", kind)])
        };
        Self {
            newest_article: meters.gauge(
                "gdelt_newest_article_timestamp_seconds",
                "The latest seendate that the API has shown",
                &[],
            ),
            last_success: meters.gauge(
                "gdelt_last_success_timestamp_seconds",
                "When the API last answered with articles",
                &[],
            ),
            articles: meters.counter("gdelt_articles", "Articles sent", &[]),
            blanks: meters.counter(
                "gdelt_empty_replies",
                "Replies of {}: no news, or throttling",
                &[],
            ),
            refusals: REFUSALS.map(refusals),
            gaps: meters.counter("gdelt_gaps", "Windows with articles that could not be had", &[]),
            logged_percent: None,
        }
    }

    pub fn resumption(&self, cursor: &Cursor, now: Millis) {
        let wait = if cursor.from > now { ", once that time has come" } else { "" };
        tracing::info!("following GDELT from {}{wait}", minute(cursor.from));
        self.newest_article.set(cursor.batches().max().unwrap_or(cursor.from) / 1000);
    }

    pub fn page(&self, page: &[Article], now: Millis) {
        if page.is_empty() {
            self.blanks.inc();
            return;
        }
        self.last_success.set(now / 1000);
        let newest = newest(page).unwrap_or(0) / 1000;
        self.newest_article.set(newest.max(self.newest_article.get()));
    }

    pub fn refusal(&self, kind: Refusal, reason: &str, pause: Duration) {
        self.refusals[kind as usize].inc();
        tracing::warn!("no articles from GDELT: {reason}; asking again in {pause:.0?}");
    }

    pub fn progress(&mut self, wanted: &Wanted, cursor: &Cursor, progress: &Progress) {
        self.articles.inc_by(progress.fresh.len() as u64);
        if let Some(empty) = &progress.empty_window {
            tracing::info!("taking {} as empty, after three replies of {{}}", window(empty));
        }
        if let Some(gap) = &progress.gap {
            self.gaps.inc();
            tracing::warn!("gap: not all articles from {} can be had", window(gap));
        }
        let Some((start, end)) = wanted.start.zip(wanted.end) else { return };
        let reached = cursor.from.min(end);
        let percent = (reached - start) * 100 / (end - start);
        let line = format!(
            "backfill at {}: {percent}%, {} articles",
            minute(reached),
            self.articles.get()
        );
        if std::io::stderr().is_terminal() {
            // With the cursor back at its start, the line gives way to any other output.
            write!(std::io::stderr(), "{line}\x1b[K\r").ok();
        } else if self.logged_percent.replace(percent) != Some(percent) {
            tracing::info!("{line}");
        }
    }

    pub fn sum_up(&self, wanted: &Wanted, cursor: &Cursor) {
        let list = |Windows(windows): &Windows| match windows.is_empty() {
            true => "none".into(),
            false => Vec::from_iter(windows.iter().map(window)).join(", "),
        };
        tracing::info!(
            "the backfill of {} is done, with {} articles in this run, and none seen later than {}. Windows that were empty three times: {}. Gaps: {}",
            window(&(wanted.start.unwrap_or_default()..wanted.end.unwrap_or_default())),
            self.articles.get(),
            minute(self.newest_article.get() * 1000),
            list(&cursor.empty_windows),
            list(&cursor.gaps)
        );
    }
}

fn minute(time: Millis) -> String {
    format_time(time, "%Y-%m-%dT%H:%MZ")
}

fn window(window: &Range<Millis>) -> String {
    format!("{} to {}", minute(window.start), minute(window.end))
}
