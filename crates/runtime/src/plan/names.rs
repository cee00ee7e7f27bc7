//! The names of what a stream has in Kafka. Stored state is found by them, so they must not change.

use ferroflow_app::Digest;
use ferroflow_kafka::{InputBinding, OutputBinding};

#[derive(Clone)]
pub struct Names {
    pub stream: String,
    /// `None` is an anonymous group.
    pub group: Option<String>,
}

impl Names {
    /// The topic after a step when each app runs on its own, and the name of the step's state.
    pub fn of_step(&self, label: &str) -> String {
        format!("{}.{label}", self.stream)
    }

    pub fn shuffle(&self, label: &str) -> String {
        self.of_step(label) + "-shuffle"
    }

    pub fn changelog(&self, label: &str) -> String {
        self.of_step(label) + "-changelog"
    }

    /// The topic of a poller's cursor, and the group that picks the instance that polls.
    pub fn cursor(&self, label: &str) -> String {
        self.of_step(label) + "-cursor"
    }

    pub fn dead_letters(&self, input: &str) -> String {
        format!("error.{input}.{}", self.group.as_deref().unwrap_or("anonymous"))
    }
}

/// The group whose offsets tell which dead letters have been replayed.
pub fn replay_group(dead_letters: &str) -> String {
    format!("{dead_letters}.replay")
}

/// A name that a restart finds again, and that no stream with other topics or labels has.
pub fn derive(
    labels: &[&str],
    input: Option<&InputBinding>,
    output: Option<&OutputBinding>,
) -> String {
    let from = input.map(|input| {
        format!("{}@{}", input.destination(), input.group.as_deref().unwrap_or_default())
    });
    let to = output.map_or("", |output| &output.topic);
    let [a, b, c, d, ..] =
        Digest::of(format!("{}>{}>{to}", from.unwrap_or_default(), labels.join("|")).as_bytes()).0;
    let readable = String::from_iter(
        labels.join("-").chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(32),
    );
    format!("{readable}-{:08x}", u32::from_be_bytes([a, b, c, d]))
}
