//! Dates as people write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;

/// Written with single blanks for all that separates their parts.
const DATES: [&str; 7] =
    ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"];
const TIMES: [&str; 5] = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"];
const COMPACT: [&str; 2] = ["%Y%m%d%H%M", "%Y%m%d%H%M%S"];

/// A date, with or without a time, as epoch milliseconds. With no offset it is in UTC.
pub fn instant(text: &str) -> Result<i64, String> {
    let text = text.trim();
    if let Ok(timestamp) = text.replace(" +", "+").replace(" -", "-").parse::<Timestamp>() {
        return Ok(timestamp.as_millisecond());
    }
    let lowercase = text.to_lowercase().replace("sept ", "sep ");
    let text =
        ["utc", "gmt", "z"].iter().fold(&*lowercase, |text, zone| text.trim_end_matches(zone));
    let mut readings = Vec::from_iter(readings(text.trim_end()).filter(|time| time.year() > 999));
    readings.dedup();
    match readings[..] {
        [only] => Offset::UTC
            .to_timestamp(only)
            .map(Timestamp::as_millisecond)
            .map_err(|error| error.to_string()),
        [one, other, ..] => {
            Err(format!("it could be {} or {}; write one of those", one.date(), other.date()))
        }
        [] => {
            Err("expected a date, such as 2026-01-21, 21 Jan 2026 or 2026-01-21T08:30+01:00".into())
        }
    }
}

fn readings(text: &str) -> impl Iterator<Item = DateTime> {
    let words = text.split([' ', '-', '/', '.', ',']).filter(|word| !word.is_empty());
    let words = Vec::from_iter(words.map(without_ordinal)).join(" ");
    let formats: Vec<String> = match text {
        _ if text.bytes().all(|byte| byte.is_ascii_digit()) => COMPACT
            .iter()
            .filter(|format| format.len() + 2 == text.len())
            .map(|it| it.to_string())
            .collect(),
        // Where dots stand between the numbers, the day comes first.
        _ => (DATES.iter().filter(|date| !(text.contains('.') && **date == "%m %d %Y")))
            .flat_map(|date| TIMES.map(|time| format!("{date}{time}")))
            .collect(),
    };
    let iso = text
        .parse()
        .ok()
        .filter(|_| text.len() <= "2026-01-21T08:30:00".len() && !has_offset(text));
    let parse = move |format: String| strtime::parse(format, &words).ok()?.to_datetime().ok();
    iso.into_iter().chain(formats.into_iter().filter_map(parse))
}

/// A civil time is parsed with its offset ignored.
fn has_offset(text: &str) -> bool {
    text.split_once(['t', ' ']).is_some_and(|(_, time)| time.contains(['+', '-']))
}

fn without_ordinal(word: &str) -> &str {
    let number = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
    number.filter(|number| number.parse::<u8>().is_ok()).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 1_768_953_600_000;
    const MORNING: i64 = DAY + 510 * 60_000;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in [
            "2026-01-21",
            "20260121",
            "2026/1/21",
            "21.01.2026",
            "01/21/2026",
            "21/1/2026",
            "21 Jan 2026",
            "21-JAN-2026",
            "january 21st, 2026",
            " 2026-01-21 UTC ",
        ] {
            assert_eq!(instant(text), Ok(DAY), "{text}");
        }
        for text in [
            "2026-01-21 08:30",
            "2026-01-21 8:30",
            "2026-01-21t08:30:00z",
            "2026-01-21T08:30",
            "2026-01-21T09:30+01:00",
            "2026-01-21 09:30 +0100",
            "2026-01-21T08:30:00.000Z",
            "20260121T083000Z",
            "20260121083000",
            "202601210830",
            "Jan 21, 2026 8:30 AM",
            "21.1.2026 08:30:00 GMT",
        ] {
            assert_eq!(instant(text), Ok(MORNING), "{text}");
        }
        assert_eq!(instant("02.01.2026"), instant("2026-01-02"));
    }

    #[test]
    fn doubt_is_refused() {
        assert_eq!(
            instant("01/02/2026").unwrap_err(),
            "it could be 2026-02-01 or 2026-01-02; write one of those"
        );
        for text in [
            "",
            "yesterday",
            "21/01/26",
            "2026-02-30",
            "2026",
            "1768953600",
            "2026-01-21 08:30 CET",
        ] {
            assert!(instant(text).is_err(), "{text}");
        }
    }
}
