//! Taking the walk politely: one request at a time, with pauses and back-off.

use std::time::Duration;

use ferroflow_app::{Batch, Error, Meters, Millis, Poll, Poller, Polling, Result, Then};

use crate::api::{Answer, Api};
use crate::article::Article;
use crate::cursor::{Cursor, Wanted};
use crate::options::Options;
use crate::push_array;
use crate::report::Report;
use crate::walk::Walk;

/// The longest pause is 64 intervals, which by default is over five minutes.
const MAX_DOUBLINGS: u32 = 6;
/// Half of what a Kafka topic takes by default. A usual page is a quarter of this.
const ARRAY_BYTES: usize = 512 << 10;

pub struct Follower {
    pub wanted: Wanted,
    api: Api,
    walk: Walk,
    report: Report,
    interval: Duration,
    rest: Duration,
    /// Requests in a row that brought no page.
    failures: u32,
    /// Stays set if a request is cut short, so that the next one keeps its distance too.
    is_asking: bool,
}

impl Follower {
    pub fn new(query: &str, options: &Options) -> Result<Self> {
        let &Options { start, end, request_interval: interval, trigger_delay, .. } = options;
        match (start, end) {
            (None, Some(_)) => return Err(Error::fatal("`end` needs a `start`")),
            (Some(start), Some(end)) if end <= start => {
                return Err(Error::fatal("`end` is exclusive, so it must be later than `start`"));
            }
            _ => {}
        }
        let wanted = Wanted { query: query.into(), start, end };
        Ok(Self {
            api: Api::new(options.url.clone(), query)?,
            walk: Walk::new(Cursor::new(&wanted, 0), end),
            report: Report::new(&Meters::default()),
            wanted,
            interval,
            rest: trigger_delay.max(interval),
            failures: 0,
            is_asking: false,
        })
    }

    async fn step(&mut self, now: Millis, messages: &mut Batch) -> Result<Then> {
        if self.walk.has_ended() {
            self.report.sum_up(&self.wanted, &self.walk.cursor);
            return Ok(Then::End);
        }
        if std::mem::take(&mut self.is_asking) {
            return Ok(Then::GoOn(self.interval));
        }
        let Some(request) = self.walk.request(now) else { return Ok(Then::Rest(self.rest)) };
        self.is_asking = true;
        let answer = self.api.ask(&request, now).await;
        self.is_asking = false;
        let progress = match answer {
            Answer::Page(page) => {
                self.report.page(&page, now);
                self.walk.take(page)
            }
            Answer::Refusal(kind, reason) => {
                let pause = self.back_off();
                self.report.refusal(kind, &reason, pause);
                return Ok(Then::Retry(pause));
            }
            Answer::Rejection(words) => {
                let stop = || Error::fatal(format!("GDELT rejects the query: {words}"));
                let progress = self.walk.take_rejection().ok_or_else(stop)?;
                tracing::warn!("GDELT rejects the query with{} added: {words}", request.narrowing);
                progress
            }
        };
        if progress.is_doubted {
            return Ok(Then::Retry(self.back_off()));
        }
        self.failures = 0;
        push_arrays(&progress.fresh, messages);
        self.report.progress(&self.wanted, &self.walk.cursor, &progress);
        Ok(match progress.has_caught_up {
            _ if self.walk.has_ended() => Then::GoOn(Duration::ZERO),
            true => Then::Rest(self.rest),
            false => Then::GoOn(self.interval),
        })
    }

    /// A whole number of intervals, from the upper half of a range that doubles each time.
    fn back_off(&mut self) -> Duration {
        self.failures = (self.failures + 1).min(MAX_DOUBLINGS);
        let most = 1 << self.failures;
        self.interval * fastrand::u32(most / 2..=most)
    }
}

impl Poller for Follower {
    fn register_meters(&mut self, meters: &Meters) {
        self.report = Report::new(meters);
    }

    fn resume(&mut self, stored: Option<&[u8]>, now: Millis) -> Result<()> {
        let damaged = || {
            Error::fatal("the cursor is damaged, or was written by a later version of Ferroflow")
        };
        let cursor = match stored
            .map(|bytes| Cursor::decode(bytes).ok_or_else(damaged))
            .transpose()?
        {
            Some(cursor) if cursor.serves(&self.wanted) => cursor,
            other => {
                other.inspect(|_| {
                    tracing::info!("the query or `start` has changed, so the cursor begins anew")
                });
                Cursor::new(&self.wanted, now)
            }
        };
        self.report.resumption(&cursor, now);
        self.walk = Walk::new(cursor, self.wanted.end);
        Ok(())
    }

    fn poll(&mut self, now: Millis) -> Polling<'_> {
        Box::pin(async move {
            let mut messages = Batch::default();
            let then = self.step(now, &mut messages).await?;
            Ok(Poll { messages, cursor: self.walk.cursor.encode(), then })
        })
    }
}

fn push_arrays(articles: &[Article], messages: &mut Batch) {
    let mut array = Vec::new();
    for (index, article) in articles.iter().enumerate() {
        array.push(if array.is_empty() { b'[' } else { b',' });
        array.extend_from_slice(&article.json);
        if articles.get(index + 1).is_none_or(|next| array.len() + next.json.len() > ARRAY_BYTES) {
            array.push(b']');
            push_array(&std::mem::take(&mut array), messages);
        }
    }
}
