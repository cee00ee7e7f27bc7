//! Spring's Kafka properties: read, translated for librdkafka, or named as ignored or refused.
//! `docs/spring.md` lists them.

mod binder;
mod bindings;
mod clients;
mod jaas;
mod stores;
mod survey;
mod translate;

pub use binder::{BINDER, Binder};
pub use bindings::{
    DeadLetterOptions, InputBinding, OutputBinding, Retry, Start, Subscription, TopicOptions,
};
pub(crate) use clients::number;
use ferroflow_properties::Properties;
use survey::Survey;
pub use survey::unsupported;

use crate::Result;

pub struct KafkaOptions {
    pub binder: Binder,
    pub input: InputBinding,
    pub output: OutputBinding,
    /// One sentence for each property that is set and has no effect.
    pub notes: Vec<String>,
}

impl KafkaOptions {
    /// Unless the input `may_be_anonymous`, the caller gives it the stream's group if it has none.
    pub fn read(properties: &Properties, may_be_anonymous: bool) -> Result<Self> {
        let survey = &mut Survey::new(properties);
        let binder = Binder::read(survey)?;
        let input = InputBinding::read(survey, binder.clients.start, may_be_anonymous)?;
        let output = OutputBinding::read(survey)?;
        Ok(Self { binder, input, output, notes: survey.conclude()? })
    }
}
