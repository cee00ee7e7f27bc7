use std::path::PathBuf;
use std::time::Duration;

use ferroflow_app::{Millis, value};
use reqwest::Url;

use crate::query;

const FIRST_DAY: &str = "2017-01-01";

#[derive(clap::Args)]
pub struct Options {
    /// What to search for, in the query language of the GDELT DOC API.
    #[arg(long, value_parser = query::check)]
    pub query: Option<String>,

    /// The pause after catching up, before asking for news again. A bare number is seconds.
    #[arg(long, default_value = "5m", value_parser = value::duration_in_seconds)]
    pub trigger_delay: Duration,

    /// The least pause between any two requests. The API allows one in 5 seconds. A bare number
    /// is seconds.
    #[arg(long, default_value = "5200ms", value_parser = value::duration_in_seconds)]
    pub request_interval: Duration,

    /// The date to begin at, such as 2026-01-21 or 2026-01-21 08:30, in UTC unless it has an
    /// offset. By default, two hours back.
    #[arg(long, value_name = "DATE", value_parser = date)]
    pub start: Option<Millis>,

    /// With `start`, the date to stop before. The source then ends.
    #[arg(long, value_name = "DATE", value_parser = date)]
    pub end: Option<Millis>,

    /// The address of the API.
    #[arg(long, default_value = "https://api.gdeltproject.org/api/v2/doc/doc")]
    pub url: Url,

    /// A file, or a folder of files, of saved replies or bare arrays. They are emitted in name
    /// order, repeats included, in place of polling, and the source then ends.
    #[arg(long)]
    pub replay: Option<PathBuf>,
}

fn date(text: &str) -> Result<Millis, String> {
    match value::instant(text)? {
        time if time < value::instant(FIRST_DAY)? => Err(format!("GDELT begins at {FIRST_DAY}")),
        time => Ok(time),
    }
}
