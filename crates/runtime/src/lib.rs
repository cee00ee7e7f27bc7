//! The one engine. It runs a chain of apps between an input and an output: a chain of one in an
//! app's own binary, and of many in `ferroflow run`.
//!
//! A [`Definition`] becomes a [`Plan`] with no network. Running it assembles *segments*, each a
//! thread that pushes batches through *stages* and commits. On Kafka, each keyed processor starts
//! a new segment, behind a shuffle.

mod actuator;
mod allocator;
mod assemble;
mod binary;
mod bindings;
mod bundle;
mod chain;
mod dead_letters;
mod halt;
mod health;
mod help;
mod logging;
pub mod manifest;
mod metrics;
mod options;
mod pace;
mod plan;
mod polling;
mod process;
mod provision;
mod reset;
mod segment;
mod server;
mod stages;
mod stdin;
mod step;

pub use binary::main;
pub use dead_letters::list as list_dead_letters;
pub use halt::Halt;
pub use help::describe_options;
pub use options::{RUN, SERVER, STEP_GROUPS, STREAM_GROUPS, STREAM_NAME};
pub use plan::{Definition, Names, Plan, StepDefinition};
pub use process::{print, refuse, run};
pub use reset::Reset;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

fn wall_clock() -> ferroflow_app::Millis {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}
