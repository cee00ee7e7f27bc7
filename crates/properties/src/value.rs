//! Parsers for Spring's spellings of values. Each can serve as a clap `value_parser`.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use jiff::SpanRelativeTo;
use jiff::fmt::temporal::SpanParser;

pub use crate::date::instant;

/// Short enough that adding it to a clock cannot overflow.
const LONGEST_DURATION: Duration = Duration::from_secs(36_500 * 86_400);

/// The `value_name` of a map option, which is set as `--option.NAME=VALUE`. Its field is a
/// `Vec<(String, T)>`, in the order of the names, and its parser is [`entry`].
pub const ENTRY: &str = "ENTRY";
pub(crate) const ENTRY_SEPARATOR: char = '\0';

/// One entry of a map option.
pub fn entry<T: FromStr<Err: Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once(ENTRY_SEPARATOR).ok_or("an entry needs a name")?;
    Ok((name.into(), value.parse().map_err(|cause: T::Err| cause.to_string())?))
}

/// `true`, `on`, `yes` or `1`, and their opposites, in any case.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "on" | "yes" | "1" => Ok(true),
        "false" | "off" | "no" | "0" => Ok(false),
        _ => Err("expected true or false".into()),
    }
}

/// `250ms`, `30s`, `24h` and the like, or ISO 8601. A bare number is milliseconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    duration_with_default_unit(text, "ms")
}

/// As [`duration`], but a bare number is seconds.
pub fn duration_in_seconds(text: &str) -> Result<Duration, String> {
    duration_with_default_unit(text, "s")
}

/// As [`duration`], where a bare number could be taken for seconds or for milliseconds.
pub fn duration_with_unit(text: &str) -> Result<Duration, String> {
    match text.trim().parse::<u64>() {
        Ok(number @ 1..) => Err(format!("give a unit, as in {number}s")),
        _ => duration(text),
    }
}

/// A number of bytes, or of `KB`, `MB`, `GB` or `TB` in powers of 1024, in any case.
pub fn data_size(text: &str) -> Result<usize, String> {
    let expected = "expected a whole number with B, KB, MB, GB or TB, such as 512KB";
    let (amount, unit) = amount_and_unit(text).ok_or(expected)?;
    let unit_bytes: u128 = match unit.as_str() {
        "" | "b" => 1,
        "kb" => 1 << 10,
        "mb" => 1 << 20,
        "gb" => 1 << 30,
        "tb" => 1 << 40,
        _ => return Err(expected.into()),
    };
    usize::try_from(amount.saturating_mul(unit_bytes)).map_err(|_| "the size is too large".into())
}

fn duration_with_default_unit(text: &str, default_unit: &str) -> Result<Duration, String> {
    let text = text.trim();
    if text.starts_with('-') {
        return Err("a duration cannot be negative".into());
    }
    let nanos = simple_nanos(text, default_unit).or_else(|| iso_nanos(text)).ok_or(
        "expected a whole number with ns, us, ms, s, m, h or d, such as 90s, \
         or ISO 8601, such as PT1.5S",
    )?;
    let duration = u64::try_from(nanos).ok().map(Duration::from_nanos);
    duration.filter(|it| *it <= LONGEST_DURATION).ok_or("a duration is at most 36500d".into())
}

fn simple_nanos(text: &str, default_unit: &str) -> Option<u128> {
    const SECOND: u128 = 1_000_000_000;
    let (amount, unit) = amount_and_unit(text)?;
    let unit_nanos = match if unit.is_empty() { default_unit } else { &unit } {
        "ns" => 1,
        "us" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3_600 * SECOND,
        "d" => 86_400 * SECOND,
        _ => return None,
    };
    Some(amount.saturating_mul(unit_nanos))
}

fn iso_nanos(text: &str) -> Option<u128> {
    let span = SpanParser::new().parse_span(text).ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_nanos().try_into().ok()
}

fn amount_and_unit(text: &str) -> Option<(u128, String)> {
    let text = text.trim();
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    Some((amount.trim_end().parse().ok()?, unit.to_ascii_lowercase()))
}
