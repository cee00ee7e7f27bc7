use std::time::Duration;

use ferroflow_app::{EventTime, Expression, Millis, StateOptions, value};

use crate::normalize::Normalize;

#[derive(clap::Args)]
pub struct Options {
    /// What makes two records the same.
    #[arg(long, default_value = "#jsonPath(payload,'$.url')")]
    pub key_expression: Expression,

    /// How long a key must be quiet before it passes again, or `never`. A bare number is seconds.
    /// By default, 24h.
    #[arg(long, value_parser = gap)]
    pub inactivity_gap: Option<Gap>,

    /// How long after first sight a key passes again, however often it recurs. It takes the place
    /// of `inactivity-gap`.
    #[arg(long, value_parser = value::duration_with_unit, conflicts_with = "inactivity_gap")]
    pub expire_after: Option<Duration>,

    /// When a key's first record is sent: at once, or when its session closes, with the count and
    /// the first and last times in headers.
    #[arg(long, value_enum, default_value = "first")]
    pub emit: Emit,

    /// Treats keys as equal that differ only in form. `text` lets a text under 20 characters
    /// through.
    #[arg(long, value_enum, default_value = "none")]
    pub normalize: Normalize,

    #[command(flatten)]
    pub time: EventTime,

    /// How far behind the stream's time a repeat may arrive and still be recognised.
    #[arg(long, default_value = "1h", value_parser = value::duration)]
    pub grace: Duration,

    #[command(flatten)]
    pub state: StateOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    First,
    Close,
}

/// `None` is never.
#[derive(Clone, Copy)]
pub struct Gap(pub Option<Millis>);

impl Gap {
    pub const DEFAULT: Self = Self(Some(24 * 3_600_000));
}

impl From<Duration> for Gap {
    fn from(duration: Duration) -> Self {
        Self(Some(duration.as_millis() as Millis))
    }
}

fn gap(text: &str) -> Result<Gap, String> {
    if text.trim().eq_ignore_ascii_case("never") {
        return Ok(Gap(None));
    }
    value::duration_in_seconds(text)
        .map(Gap::from)
        .map_err(|error| format!("{error}; or write `never`"))
}
