use ferroflow_expression::{Expression, Value};
use ferroflow_message::{Message, Millis};

use crate::{Error, Result};

/// As seconds this is the year 5138, and as milliseconds 1973.
const LEAST_MILLIS: f64 = 1e11;
/// The year 2286. Beyond it lie microseconds, and dates written as one number.
const MOST_MILLIS: f64 = 1e13;

/// Where a keyed processor takes a record's time from.
#[derive(Clone, clap::Args)]
pub struct EventTime {
    /// When a record's event happened: epoch seconds or milliseconds, RFC 3339, or GDELT's
    /// 20191010T070000Z. By default, the record's timestamp.
    #[arg(long)]
    pub timestamp_expression: Option<Expression>,
}

impl EventTime {
    pub fn of(&self, message: Message<'_>) -> Result<Millis> {
        let Some(expression) = &self.timestamp_expression else { return Ok(message.timestamp) };
        let no_time = |reason: &dyn std::fmt::Display| {
            Error::lacking("time", "timestamp-expression", expression, reason)
        };
        let value = expression.evaluate(message).map_err(|error| no_time(&error))?;
        millis(&value).filter(|time| *time >= 0).ok_or_else(|| {
            no_time(&"it is not epoch seconds or milliseconds, RFC 3339 or like 20191010T070000Z, from 1970 on")
        })
    }
}

fn millis(value: &Value<'_>) -> Option<Millis> {
    if let Some(number) = value.as_f64() {
        return from_epoch(number);
    }
    let text = value.to_payload()?;
    let text = str::from_utf8(&text).ok()?.trim();
    match text.parse() {
        Ok(number) => from_epoch(number),
        Err(_) => text.parse().ok().map(jiff::Timestamp::as_millisecond),
    }
}

fn from_epoch(number: f64) -> Option<Millis> {
    let millis = if number < LEAST_MILLIS { number * 1000.0 } else { number };
    (0.0..MOST_MILLIS).contains(&millis).then(|| millis.round() as Millis)
}
