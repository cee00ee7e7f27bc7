use std::num::NonZeroU8;
use std::path::PathBuf;
use std::time::Duration;

use ferroflow_app::{Expression, value};

use crate::threshold::finite;

#[derive(clap::Args)]
pub struct Options {
    /// A record is valid if its value, a number or numeric text, is below this. With a script,
    /// this is only its `THRESHOLD`.
    #[arg(long, value_parser = threshold)]
    pub value_threshold: Option<f64>,

    /// The member that `value-threshold` is for, or a JSON Pointer such as `/reading/celsius`.
    #[arg(long, default_value = "value")]
    pub value_field: String,

    /// A file with a JSON Schema that a record must match.
    #[arg(long)]
    pub schema: Option<PathBuf>,

    /// An expression that must be true of a record, set as `rules.NAME`.
    #[arg(long, value_name = value::ENTRY, value_parser = value::entry::<Expression>)]
    pub rules: Vec<(String, Expression)>,

    /// The rules that are reported and leave a record valid: names from `rules`, or
    /// `value-threshold`, `schema` or `script`.
    #[arg(long, value_delimiter = ',')]
    pub warn: Vec<String>,

    /// What becomes of an invalid record.
    #[arg(long, value_enum, default_value = "mark")]
    pub on_invalid: OnInvalid,

    /// The member that gets a record's failed rules.
    #[arg(long, default_value = "violations")]
    pub violations_field: String,

    #[command(flatten)]
    pub script: ScriptOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum OnInvalid {
    Mark,
    Drop,
    DeadLetter,
}

#[derive(clap::Args)]
pub struct ScriptOptions {
    /// A program and its arguments, run with no shell for each record. It reads the variables
    /// `RECORD` and `THRESHOLD`, and prints `VALID` or `INVALID` last.
    #[arg(long, conflicts_with = "python")]
    pub command: Option<String>,

    /// A Python 3 file, run in long-lived interpreters: a script as for `command`, or one that
    /// defines `validate(record)`.
    #[arg(long)]
    pub python: Option<PathBuf>,

    /// The interpreter for `python`.
    #[arg(long, default_value = "python3")]
    pub interpreter: String,

    /// How many records a script judges at a time. By default, one for each core, from 2 to 4.
    #[arg(long)]
    pub workers: Option<NonZeroU8>,

    /// How long a script may take over one record.
    #[arg(long, default_value = "10s", value_parser = timeout)]
    pub script_timeout: Duration,

    /// Names of environment variables that a script gets besides `PATH`, `HOME` and the like.
    #[arg(long, value_delimiter = ',', value_parser = variable_name)]
    pub script_env: Vec<String>,
}

fn threshold(text: &str) -> Result<f64, &'static str> {
    finite(text).ok_or("it must be a finite number, such as 12 or -0.5")
}

/// The floor catches a bare number that was meant as seconds.
fn timeout(text: &str) -> Result<Duration, String> {
    let timeout = value::duration(text)?;
    if timeout < Duration::from_millis(100) {
        return Err("the least is 100ms; give a unit, as in 30s".into());
    }
    Ok(timeout)
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    if text.contains(['=', '\0']) {
        return Err("give only names, and set the variables in the app's environment");
    }
    Ok(text.into())
}
