use std::time::Duration;

use ferroflow_app::{EventTime, Expression, StateOptions, value};

#[derive(clap::Args)]
pub struct Options {
    /// What to count by. By default, all records are counted together.
    #[arg(long)]
    pub key_expression: Option<Expression>,

    #[command(flatten)]
    pub time: EventTime,

    /// The length of a window, such as 1h. Windows are aligned to the epoch.
    #[arg(long, value_parser = value::duration_with_unit)]
    pub window: Option<Duration>,

    /// How far apart windows begin. By default, each begins where the last ends.
    #[arg(long, value_parser = value::duration_with_unit)]
    pub slide: Option<Duration>,

    /// In place of `window`: how long a key must be quiet for its session to end.
    #[arg(long, value_parser = value::duration_with_unit)]
    pub session_gap: Option<Duration>,

    /// How far a record may trail the highest time of its input partition. One that is later
    /// becomes a dead letter.
    #[arg(long, default_value = "1h", value_parser = value::duration_with_unit)]
    pub watermark: Duration,

    /// When a count is sent: once, when the watermark has passed its window, or at each commit
    /// that changes it. Sessions take only `append`.
    #[arg(long, value_enum, default_value = "append")]
    pub output_mode: OutputMode,

    #[command(flatten)]
    pub state: StateOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputMode {
    Append,
    Update,
}
