//! Building a stream's apps.

use ferroflow_app::{App, KeyedProcessor, Processor, Shape, Sink, Timers};
use ferroflow_kafka::{InputBinding, Subscription, check_topic_name};
use ferroflow_properties::{Group, Properties};

use super::Flow;
use crate::halt::{Halt, Result};
use crate::options::{Delivery, STEP, StepOptions};

pub struct StepDefinition {
    pub app: &'static App,
    pub label: String,
    pub properties: Properties,
}

pub enum Logic {
    /// The source itself is the plan's input.
    Source,
    Processor(Box<dyn Processor>),
    Keyed {
        router: Box<dyn KeyedProcessor>,
        keeper: Box<dyn KeyedProcessor>,
    },
    Sink(Box<dyn Sink>),
}

impl Logic {
    pub(crate) fn keeps_state(&self, flow: &Flow) -> bool {
        match self {
            Self::Source => flow.cursor.is_some(),
            Self::Keyed { .. } => true,
            Self::Processor(_) | Self::Sink(_) => false,
        }
    }
}

/// What a step reads when each app runs on its own, and where its bad records go.
pub struct StepInput {
    /// The topics or the pattern, as text.
    pub name: String,
    /// Each input topic, with its dead-letter topic. Empty if dead letters are switched off.
    pub dead_letters: Vec<(String, String)>,
    /// Whether the step gets its input from within the process.
    pub is_fused: bool,
}

impl StepInput {
    fn fused(flow: &Flow, previous_label: &str) -> Self {
        let name = flow.names.of_step(previous_label);
        let route = (name.clone(), flow.names.dead_letters(&name));
        Self {
            dead_letters: Vec::from_iter(flow.binding.dead_letters.is_enabled.then_some(route)),
            name,
            is_fused: true,
        }
    }

    fn of_binding(flow: &Flow, binding: &InputBinding, label: &str) -> Self {
        let topics = match &binding.subscription {
            _ if !binding.dead_letters.is_enabled => Vec::new(),
            Subscription::Topics(topics) => topics.clone(),
            Subscription::Pattern { .. } => vec![flow.names.of_step(label) + "-input"],
        };
        let route = |topic: String| {
            let dead_letters = binding
                .dead_letters
                .topic
                .clone()
                .unwrap_or_else(|| flow.names.dead_letters(&topic));
            (topic, dead_letters)
        };
        Self {
            name: binding.destination(),
            dead_letters: topics.into_iter().map(route).collect(),
            is_fused: false,
        }
    }
}

pub struct PlannedStep {
    pub label: String,
    pub logic: Logic,
    pub input: StepInput,
    pub delivery: Delivery,
    pub input_type: Option<String>,
    pub output_type: Option<String>,
    /// The app's options, fit for the log.
    pub options: Vec<(String, String)>,
}

/// Builds one chain of the apps. `input` is what the first reads, if that is Kafka.
pub fn build_chain(
    steps: &[StepDefinition],
    flow: &Flow,
    input: Option<&InputBinding>,
) -> Result<Vec<PlannedStep>> {
    let build = |(index, step): (usize, &StepDefinition)| {
        step.plan(
            flow,
            match (index.checked_sub(1), input) {
                (Some(previous), _) => StepInput::fused(flow, &steps[previous].label),
                (None, Some(binding)) => StepInput::of_binding(flow, binding, &step.label),
                (None, None) => StepInput::fused(flow, "stdin"),
            },
        )
    };
    steps.iter().enumerate().map(build).collect()
}

impl StepDefinition {
    pub(super) fn built<T: ?Sized>(
        &self,
        build: fn(&Group, &Properties) -> ferroflow_app::Result<Box<T>>,
    ) -> Result<Box<T>> {
        build(&self.app.options, &self.properties)
            .map_err(|error| Halt::Fatal(format!("{}: {error}", self.label)))
    }

    fn plan(&self, flow: &Flow, input: StepInput) -> Result<PlannedStep> {
        let logic = match self.app.shape {
            Shape::Source(_) => Logic::Source,
            Shape::Processor(build) => Logic::Processor(self.built(build)?),
            Shape::Keyed(build) => {
                Logic::Keyed { router: self.built(build)?, keeper: self.built(build)? }
            }
            Shape::Sink(build) => Logic::Sink(self.built(build)?),
        };
        let usual_delivery =
            if logic.keeps_state(flow) { Delivery::ExactlyOnce } else { Delivery::AtLeastOnce };
        let options: StepOptions = self.properties.bind(&STEP)?;
        let content_type =
            |binding| self.properties.get(&format!("spring.cloud.stream.{binding}.content-type"));
        let default_type = content_type("default")?;
        Ok(PlannedStep {
            label: self.label.clone(),
            logic,
            input,
            delivery: options.delivery.unwrap_or(usual_delivery),
            input_type: content_type("bindings.input")?
                .or(options.input_type)
                .or(default_type.clone()),
            output_type: content_type("bindings.output")?.or(options.output_type).or(default_type),
            options: self.properties.effective(&self.app.options)?,
        })
    }
}

impl PlannedStep {
    pub(super) fn check(
        &self,
        flow: &Flow,
        uses_kafka: bool,
        answers_requests: bool,
    ) -> Result<()> {
        let label = &self.label;
        if uses_kafka && !matches!(self.logic, Logic::Source) {
            self.input.dead_letters.iter().try_for_each(|(_, topic)| check_topic_name(topic))?;
        }
        let is_durable = uses_kafka || flow.state_dir.is_some();
        if is_durable && self.logic.keeps_state(flow) {
            check_topic_name(&flow.names.changelog(label))?;
        }
        let Logic::Keyed { keeper, .. } = &self.logic else { return Ok(()) };
        if !is_durable && answers_requests && keeper.state_spec().timers != Timers::None {
            return Err(Halt::Fatal(format!(
                "{label} holds records back, so a crash would lose some that HTTP clients were told are safe; give --state-dir or --brokers"
            )));
        }
        if flow.names.group.is_none() {
            return Err(Halt::Fatal(format!(
                "{label} keeps state, which an anonymous group would lose at each start; set {}",
                InputBinding::GROUP
            )));
        }
        Ok(())
    }
}
