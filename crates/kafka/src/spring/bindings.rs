//! The properties of the bindings `input` and `output`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::time::Duration;

use ferroflow_expression::Expression;
use ferroflow_message::Millis;
use ferroflow_properties::value;
use regex::Regex;

use super::binder::count;
use super::survey::Survey;
use crate::{Error, Result, check_topic_name};

/// A property's key for one binding, then its key for all bindings.
fn keys(binder: &str, binding: &str, name: &str) -> [String; 2] {
    [
        format!("spring.cloud.stream.{binder}bindings.{binding}.{name}"),
        format!("spring.cloud.stream.{binder}default.{name}"),
    ]
}

pub(super) fn kafka_keys(binding: &str, name: &str) -> [String; 2] {
    keys("kafka.", binding, name)
}

/// Where a group with no offsets begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    #[default]
    Earliest,
    Latest,
    /// The first record with this timestamp or a later one.
    At(Millis),
}

impl Start {
    pub fn parse(text: &str) -> Result<Self, String> {
        match &*text.trim().to_lowercase() {
            "earliest" => Ok(Self::Earliest),
            "latest" => Ok(Self::Latest),
            _ => value::instant(text)
                .map(|time| Self::At(time.max(0)))
                .map_err(|error| format!("{error}; or write `earliest` or `latest`")),
        }
    }
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Earliest => f.write_str("its start"),
            Self::Latest => f.write_str("its end"),
            Self::At(time) => jiff::Timestamp::from_millisecond(time).unwrap_or_default().fmt(f),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Subscription {
    /// In name order.
    Topics(Vec<String>),
    Pattern {
        written: String,
        whole_name: Regex,
    },
}

/// How a missing topic is created.
#[derive(Clone, Debug, Default)]
pub struct TopicOptions {
    pub partitions: usize,
    pub replication_factor: Option<i32>,
    pub settings: BTreeMap<String, String>,
}

impl TopicOptions {
    fn read(survey: &mut Survey<'_>, binding: &str, side: &str, partitions: usize) -> Result<Self> {
        let key = |name| kafka_keys(binding, &format!("{side}.topic.{name}"));
        let replication_factor = survey.first(&key("replication-factor"), str::parse)?;
        Ok(Self { partitions, replication_factor, settings: survey.map(&key("properties"))? })
    }
}

/// How often a step that fails transiently is tried. A bad record is never tried again.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    pub attempts: usize,
    pub first_wait: Duration,
    pub multiplier: f64,
    pub longest_wait: Duration,
}

impl Retry {
    fn read(survey: &mut Survey<'_>) -> Result<Self> {
        let key = |name| keys("", "input", &format!("consumer.{name}"));
        let multiplier = |text: &str| {
            text.parse()
                .ok()
                .filter(|factor| (1.0..=100.0).contains(factor))
                .ok_or("it is a number from 1 to 100")
        };
        Ok(Self {
            attempts: survey.first(&key("max-attempts"), count)?.unwrap_or(3),
            first_wait: survey
                .first(&key("back-off-initial-interval"), value::duration)?
                .unwrap_or(Duration::from_secs(1)),
            multiplier: survey.first(&key("back-off-multiplier"), multiplier)?.unwrap_or(2.0),
            longest_wait: survey
                .first(&key("back-off-max-interval"), value::duration)?
                .unwrap_or(Duration::from_secs(10)),
        })
    }

    /// The pause before each attempt after the first.
    pub fn waits(self) -> impl Iterator<Item = Duration> {
        let longer =
            move |wait: &Duration| Some(wait.mul_f64(self.multiplier).min(self.longest_wait));
        std::iter::successors(Some(self.first_wait.min(self.longest_wait)), longer)
            .take(self.attempts - 1)
    }
}

#[derive(Clone, Debug)]
pub struct DeadLetterOptions {
    pub is_enabled: bool,
    pub topic: Option<String>,
    pub partitions: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct InputBinding {
    pub subscription: Subscription,
    pub group: Option<String>,
    pub start: Start,
    /// Whether to begin at `start` although the group has offsets.
    pub resets_offsets: bool,
    /// Records a second, for each partition.
    pub max_rate: Option<NonZeroUsize>,
    pub concurrency: usize,
    pub retry: Retry,
    pub dead_letters: DeadLetterOptions,
    pub topic: TopicOptions,
}

impl InputBinding {
    pub const DESTINATION: &str = "spring.cloud.stream.bindings.input.destination";
    pub const GROUP: &str = "spring.cloud.stream.bindings.input.group";

    /// `client_start` is what `auto.offset.reset` asks for.
    pub(super) fn read(
        survey: &mut Survey<'_>,
        client_start: Option<Start>,
        may_be_anonymous: bool,
    ) -> Result<Self> {
        let (key, kafka_key) = (
            |name| keys("", "input", name),
            |name| kafka_keys("input", &format!("consumer.{name}")),
        );
        let destination = survey.text(&[Self::DESTINATION])?.unwrap_or_else(|| "input".into());
        let subscription =
            if survey.first(&kafka_key("destination-is-pattern"), value::boolean)? == Some(true) {
                let whole_name = Regex::new(&format!("^(?:{destination})$"));
                let whole_name = whole_name.map_err(|error| {
                    Error::Fatal(format!("{} is no pattern: {error}", Self::DESTINATION))
                })?;
                Subscription::Pattern { written: destination, whole_name }
            } else {
                let mut topics =
                    Vec::from_iter(destination.split(',').map(|topic| topic.trim().to_owned()));
                topics.sort();
                topics.dedup();
                topics.iter().try_for_each(|topic| check_topic_name(topic))?;
                Subscription::Topics(topics)
            };
        let group = survey.text(&key("group"))?.filter(|group| !group.is_empty());
        let usual_start =
            if may_be_anonymous && group.is_none() { Start::Latest } else { Start::Earliest };
        let concurrency = survey.first(&key("consumer.concurrency"), count)?.unwrap_or(1);
        let [own, default] = key("consumer.instance-count");
        let instances = survey
            .first(&[own, default, "spring.cloud.stream.instance-count".into()], count)?
            .unwrap_or(1);
        let dead_letters = DeadLetterOptions {
            is_enabled: survey.first(&kafka_key("enable-dlq"), value::boolean)?.unwrap_or(true),
            topic: survey.text(&kafka_key("dlq-name"))?,
            partitions: survey.first(&kafka_key("dlq-partitions"), count)?,
        };
        Ok(Self {
            subscription,
            group,
            start: survey
                .first(&kafka_key("start-offset"), Start::parse)?
                .or(client_start)
                .unwrap_or(usual_start),
            resets_offsets: survey
                .first(&kafka_key("reset-offsets"), value::boolean)?
                .unwrap_or(false),
            max_rate: None,
            concurrency,
            retry: Retry::read(survey)?,
            dead_letters,
            topic: TopicOptions::read(survey, "input", "consumer", instances * concurrency)?,
        })
    }

    /// The same options for reading all of another topic, with one consumer.
    pub fn of_whole_topic(&self, topic: &str) -> Self {
        let subscription = Subscription::Topics(vec![topic.into()]);
        Self {
            subscription,
            start: Start::Earliest,
            resets_offsets: false,
            max_rate: None,
            concurrency: 1,
            ..self.clone()
        }
    }

    /// The topics or the pattern, as text.
    pub fn destination(&self) -> String {
        match &self.subscription {
            Subscription::Topics(topics) => topics.join(","),
            Subscription::Pattern { written, .. } => written.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct OutputBinding {
    pub topic: String,
    /// Its `partitions` is also how many the partition key chooses from.
    pub options: TopicOptions,
    pub partition_key: Option<Expression>,
    pub message_key: Option<Expression>,
    /// Which headers to write: patterns, of which the first that matches decides. `None` is all.
    pub header_rules: Option<Vec<(Regex, bool)>>,
}

impl OutputBinding {
    pub const DESTINATION: &str = "spring.cloud.stream.bindings.output.destination";
    pub const PARTITION_COUNT: &str = "spring.cloud.stream.bindings.output.producer.partitionCount";
    pub const PARTITION_KEY: &str =
        "spring.cloud.stream.bindings.output.producer.partitionKeyExpression";

    pub(super) fn read(survey: &mut Survey<'_>) -> Result<Self> {
        let key = |name| keys("", "output", &format!("producer.{name}"));
        let kafka_key = |name| kafka_keys("output", &format!("producer.{name}"));
        let topic = survey.text(&[Self::DESTINATION])?.unwrap_or_else(|| "output".into());
        check_topic_name(&topic)?;
        let partitions = survey.first(&key("partition-count"), count)?.unwrap_or(1);
        let writes_headers =
            survey.first(&key("header-mode"), |mode| match &*mode.to_lowercase() {
                "headers" => Ok(true),
                "none" | "raw" => Ok(false),
                _ => Err("there is no support for embedded headers"),
            })?;
        let header_rules = survey.first(&kafka_key("header-patterns"), |list| {
            list.split(',').map(header_rule).collect()
        })?;
        Ok(Self {
            topic,
            options: TopicOptions::read(survey, "output", "producer", partitions)?,
            partition_key: survey.first(&key("partition-key-expression"), str::parse)?,
            message_key: survey.first(&kafka_key("message-key-expression"), str::parse)?,
            header_rules: if writes_headers == Some(false) {
                Some(Vec::new())
            } else {
                header_rules
            },
        })
    }
}

fn header_rule(pattern: &str) -> Result<(Regex, bool), regex::Error> {
    let (glob, is_written) =
        pattern.trim().strip_prefix('!').map_or((pattern.trim(), true), |glob| (glob, false));
    Ok((Regex::new(&format!("(?i)^{}$", regex::escape(glob).replace(r"\*", ".*")))?, is_written))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_up_to_the_longest() {
        let second = Duration::from_secs(1);
        let retry =
            Retry { attempts: 5, first_wait: second, multiplier: 3.0, longest_wait: 10 * second };
        assert!(retry.waits().map(|wait| wait.as_secs()).eq([1, 3, 9, 10]));
    }
}
