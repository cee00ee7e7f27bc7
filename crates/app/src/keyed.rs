use std::num::NonZeroU16;

use ferroflow_message::{Message, Millis};
use ferroflow_properties::value;
use ferroflow_state::{Digest, KeyState};

use crate::{Output, Result};

/// A processor with state for each key.
///
/// The engine builds two of it. One is asked for each input's [`Route`]; the other, perhaps in
/// another process, then gets all messages of a key, in order, with that key's state.
pub trait KeyedProcessor: Send {
    fn state_spec(&self) -> StateSpec;

    /// Refuse a bad record here: by `process`, its key's state is being changed.
    fn route<'a>(&'a mut self, message: Message<'a>) -> Result<Route<'a>>;

    /// `time` is the route's, unless that lay implausibly far in the future.
    fn process(
        &mut self,
        message: Message<'_>,
        time: Millis,
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()>;

    /// Gets the value of a cell whose time has passed. The cell is gone from the state.
    fn on_timer(
        &mut self,
        value: &[u8],
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()>;
}

pub enum Route<'a> {
    /// Drops the input, for a reason that labels a metric.
    Filter(&'static str),
    /// Sends `message` to `process`; with no `key`, past it to the output.
    Send { key: Option<Digest>, time: Millis, message: Message<'a> },
}

#[derive(Clone, Debug)]
pub struct StateSpec {
    /// How keys are derived. State that was built by another rule is refused.
    pub key_rule: String,
    /// How long a key's mark lasts, in stream time. `None` is for ever.
    pub retention: Option<Millis>,
    pub timers: Timers,
    /// Whether times come from within records, so that their timestamps say nothing.
    pub has_event_time: bool,
    pub options: StateOptions,
}

/// What outputs wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timers {
    None,
    /// Stream time, which for timers runs on by the clock while all input is quiet.
    RunOn,
    /// Stream time alone. Timers fire just before a commit, and not between records. A record that
    /// trails its own input partition by more than `lateness` is a dead letter.
    Watermark {
        lateness: Millis,
    },
}

/// The options that every keyed processor has.
#[derive(Clone, Debug, clap::Args)]
pub struct StateOptions {
    /// The memory for keys and held records. What does not fit goes to disk; nothing is evicted.
    #[arg(long, default_value = "256MB", value_name = "SIZE", value_parser = max_memory)]
    pub max_memory: usize,

    /// How many partitions the state has on Kafka, and so how many instances can share the work.
    /// By default, as many as the input has when the state is created. Fixed from then on.
    #[arg(long)]
    pub state_partitions: Option<NonZeroU16>,
}

fn max_memory(text: &str) -> Result<usize, String> {
    let size = value::data_size(text)?;
    if size < 1 << 20 { Err("the least is 1MB".into()) } else { Ok(size) }
}
