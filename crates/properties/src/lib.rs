//! Spring-style configuration: layered sources, relaxed names, placeholders and typed options.
//!
//! Options are declared once, as a clap struct. clap supplies their types, defaults and
//! descriptions, and the values come from [`Properties`].
//!
//! ```
//! use ferroflow_properties::{Group, Launch, Properties, value};
//!
//! #[derive(clap::Args)]
//! struct Options {
//!     /// How long a key must be quiet before it passes again.
//!     #[arg(long, default_value = "24h", value_parser = value::duration)]
//!     inactivity_gap: std::time::Duration,
//! }
//! const DEDUP: Group = Group::of::<Options>(&["dedup"]);
//!
//! let properties = Properties::load(&Launch::of_args(&["--dedup.inactivityGap=${GAP:90s}"]))?;
//! properties.refuse_unknown(&[&DEDUP])?;
//! assert_eq!(properties.bind::<Options>(&DEDUP)?.inactivity_gap.as_secs(), 90);
//! # Ok::<(), ferroflow_properties::Error>(())
//! ```

mod bind;
mod date;
mod error;
mod group;
mod launch;
mod layer;
mod name;
mod placeholder;
mod properties;
mod secret;
mod sources;
mod unknown;
pub mod value;

pub use error::Error;
pub use group::{Group, Kind, OptionInfo};
pub use launch::Launch;
pub use name::nearest;
pub use properties::Properties;
pub use secret::looks_secret;
