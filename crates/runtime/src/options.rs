//! The engine's own options.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use ferroflow_kafka::Start;
use ferroflow_properties::Group;

pub const STREAM_NAME: &str = "spring.cloud.dataflow.stream.name";
pub const APP_LABEL: &str = "spring.cloud.dataflow.stream.app.label";

pub const STEP: Group = Group::of::<StepOptions>(&["ferroflow"]);
pub const INPUT: Group = Group::of::<InputOptions>(&["ferroflow"]);
pub const SERVER: Group = Group::of::<ServerOptions>(&["server"]).shared();
pub const STREAM: Group = Group::of::<StreamOptions>(&["ferroflow"]);
/// What only `ferroflow run` takes.
pub const RUN: Group = Group::of::<RunOptions>(&["ferroflow"]);

/// What any app of a stream takes besides its own options.
pub const STEP_GROUPS: [&Group; 3] = [&STEP, &INPUT, &SERVER];
/// What a process takes once.
pub const STREAM_GROUPS: [&Group; 2] = [&STREAM, &ferroflow_kafka::BINDER];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Delivery {
    /// A crash may repeat a record, and never loses one.
    AtLeastOnce,
    /// Outputs, state and offsets commit in one Kafka transaction.
    ExactlyOnce,
}

#[derive(clap::Args)]
pub struct StepOptions {
    /// What a crash may do on Kafka. By default, exactly-once for an app that keeps state, and
    /// at-least-once for the rest.
    #[arg(long, value_enum)]
    pub delivery: Option<Delivery>,

    /// The content type of an input that has none.
    #[arg(long)]
    pub input_type: Option<String>,

    /// The content type that outputs are labelled with. By default, they keep their input's.
    #[arg(long)]
    pub output_type: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Trigger {
    Continuous,
    Once,
}

/// In one process, these count for the stream's own input.
#[derive(PartialEq, Eq, clap::Args)]
pub struct InputOptions {
    /// `once` processes what the input holds at the start, commits and exits. A source polls once.
    #[arg(long, value_enum, default_value = "continuous")]
    pub trigger: Trigger,

    /// Where a group with no offsets begins to read: `earliest`, `latest`, or a date such as
    /// 2026-01-21 08:30. By default, `earliest`, or for an anonymous group `latest`.
    #[arg(long, value_parser = Start::parse)]
    pub start_from: Option<Start>,

    /// The most records to read from each input partition in a second.
    #[arg(long, value_parser = rate)]
    pub max_rate_per_partition: Option<NonZeroUsize>,
}

fn rate(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.trim().parse().map_err(|_| "it is a whole number from 1 up; leave it out for no limit")
}

#[derive(clap::Args)]
pub struct ServerOptions {
    /// The HTTP port, for the actuator and the HTTP source. By default, 8080.
    #[arg(long)]
    pub port: Option<u16>,
}

#[derive(clap::Args)]
pub struct StreamOptions {
    /// With no broker, the folder that keeps state from one run to the next. On Kafka, where
    /// state past `max-memory` is cached; by default, the temporary folder.
    #[arg(long, value_parser = folder)]
    pub state_dir: Option<PathBuf>,
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    match PathBuf::from(text) {
        _ if text.is_empty() => Err("give a folder"),
        path if path.starts_with("~") => Err("a shell does not expand `~` here; write $HOME"),
        path if path.is_file() => Err("that is a file, not a folder"),
        path => Ok(path),
    }
}

#[derive(clap::Args)]
pub struct RunOptions {
    /// Reads all of standard input as one message, not one message a line.
    #[arg(long)]
    pub whole_input: bool,

    /// At the end of the input, sends what is held back, although the state would keep it.
    #[arg(long)]
    pub flush: bool,
}
