//! From a stream's definition to all that running it needs, with no network.

mod names;
mod outside;
mod steps;
mod unsupported;

use std::path::PathBuf;

use ferroflow_app::{Shape, Source};
use ferroflow_kafka::{Binder, InputBinding, KafkaOptions, OutputBinding};
use ferroflow_properties::Properties;
pub use names::{Names, replay_group};
use outside::Outside;
pub use steps::{Logic, PlannedStep, StepDefinition, StepInput};

use crate::halt::{Halt, Result};
use crate::options::{
    Delivery, INPUT, InputOptions, RUN, RunOptions, STEP, STREAM, STREAM_NAME, StepOptions,
    StreamOptions, Trigger,
};

pub struct Definition {
    pub steps: Vec<StepDefinition>,
    /// What counts for the whole stream, the bindings at its two ends included.
    pub properties: Properties,
    /// Whether a chain that starts with no source reads Kafka, rather than standard input.
    pub reads_topic: bool,
    /// Whether a chain that ends with no sink writes to Kafka, rather than standard output.
    pub writes_topic: bool,
    /// Whether this is an app's own binary, which behaves as a Spring app does.
    pub is_standalone: bool,
}

pub(crate) enum Input {
    Source(Box<dyn Source>),
    Stdin { whole: bool },
    Topics(Box<InputBinding>),
}

pub(crate) enum Destination {
    /// The last step is a sink.
    None,
    Stdout,
    Topic(Box<OutputBinding>),
    /// Each message goes back to the topic and partition that it first came from.
    Origin,
}

/// What all chains of a process have in common.
pub(crate) struct Flow {
    pub names: Names,
    pub destination: Destination,
    pub delivery: Delivery,
    /// The input binding's options. Those for retries and shuffles count with any input.
    pub binding: InputBinding,
    pub state_dir: Option<PathBuf>,
    /// Which cursor the source keeps, if it polls.
    pub cursor: Option<String>,
    /// Whether the end of the input sends what is held back.
    pub flushes: bool,
    /// Whether to end once the input has been caught up with.
    pub is_once: bool,
    /// Whether the input is a dead-letter topic, to be read once.
    pub is_replay: bool,
}

/// A stream whose apps are built and whose options are valid.
pub struct Plan {
    pub(crate) input: Input,
    /// One for each thread that `concurrency` asks for.
    pub(crate) chains: Vec<Vec<PlannedStep>>,
    pub(crate) flow: Flow,
    /// `None` when the stream runs with no broker.
    pub(crate) binder: Option<Binder>,
    pub(crate) outside: Outside,
    pub(crate) name_is_derived: bool,
    /// One sentence for each property that has no effect.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(definition: &Definition) -> Result<Self> {
        let Definition { steps, properties, reads_topic, writes_topic, is_standalone } = definition;
        let KafkaOptions { binder, input: mut binding, output, mut notes } =
            KafkaOptions::read(properties, *is_standalone)?;
        let InputOptions { trigger, start_from, max_rate_per_partition } =
            input_options(definition, &mut notes)?;
        if !reads_topic && (start_from.is_some() || max_rate_per_partition.is_some()) {
            notes.push("`start-from` and `max-rate-per-partition` have no effect, since the stream reads no topic".into());
        }
        binding.start = start_from.unwrap_or(binding.start);
        binding.max_rate = max_rate_per_partition;
        let RunOptions { whole_input, flush } = properties.bind(&RUN)?;
        let StreamOptions { state_dir } = properties.bind(&STREAM)?;
        let (read, written) = (reads_topic.then_some(&binding), writes_topic.then_some(&output));

        let input = match steps.first().map(|first| (first, first.app.shape)) {
            Some((first, Shape::Source(build))) => Input::Source(first.built(build)?),
            _ => read.map_or(Input::Stdin { whole: whole_input }, |binding| {
                Input::Topics(binding.clone().into())
            }),
        };
        let destination = match steps.last().map(|last| last.app.shape) {
            Some(Shape::Sink(_)) => Destination::None,
            _ => written
                .map_or(Destination::Stdout, |output| Destination::Topic(output.clone().into())),
        };
        let given_name = properties.get(STREAM_NAME)?;
        let name_is_derived = given_name.is_none();
        let labels = Vec::from_iter(steps.iter().map(|step| step.label.as_str()));
        let stream = given_name.unwrap_or_else(|| names::derive(&labels, read, written));
        let group = match read.map(|binding| binding.group.clone()) {
            Some(group) if *is_standalone || group.is_some() => group,
            _ => Some(stream.clone()),
        };
        let binder =
            Some(binder).filter(|binder| binder.is_configured || *reads_topic || *writes_topic);
        let source = if let Input::Source(source) = &input { Some(&**source) } else { None };
        let mut flow = Flow {
            names: Names { stream, group },
            destination,
            delivery: match binder.as_ref().and_then(|binder| binder.transaction_prefix.as_ref()) {
                Some(_) => Delivery::ExactlyOnce,
                None => Delivery::AtLeastOnce,
            },
            binding: binding.clone(),
            cursor: source.and_then(|source| source.cursor_name()),
            flushes: flush || (binder.is_none() && state_dir.is_none()),
            state_dir,
            is_once: trigger == Trigger::Once,
            is_replay: false,
        };

        let chains = (0..read.map_or(1, |binding| binding.concurrency))
            .map(|_| steps::build_chain(steps, &flow, read));
        let chains = chains.collect::<Result<Vec<_>>>()?;
        let answers_requests = source.is_some_and(|source| source.answers_requests());
        for step in &chains[0] {
            step.check(&flow, binder.is_some(), answers_requests)?;
            flow.delivery = flow.delivery.max(step.delivery);
        }
        if flow.is_once && answers_requests {
            return Err(Halt::Fatal("a source that answers requests never catches up, so it cannot run with --trigger=once".into()));
        }
        unsupported::refuse(steps, source)?;
        if properties.get("management.server.port")?.is_some() {
            notes.push(
                "\"management.server.port\" is ignored: the actuator is on server.port".into(),
            );
        }
        let outside = Outside::new(definition, &flow.names.stream, answers_requests)?;
        Ok(Self { input, chains, flow, binder, outside, name_is_derived, notes })
    }

    /// Sends what `dead_letters` holds to the step of `definition` that it belongs to, and on from
    /// there. With no steps, each letter goes back to its topic.
    pub fn replay(definition: &Definition, dead_letters: &str) -> Result<Self> {
        let mut plan = Self::new(definition)?;
        let mut steps = plan.chains.swap_remove(0);
        if steps.is_empty() {
            plan.flow.destination = Destination::Origin;
        } else {
            let topics = |step: &PlannedStep| {
                Vec::from_iter(step.input.dead_letters.iter().map(|(_, topic)| topic.clone()))
            };
            let Some(failed) = steps
                .iter()
                .position(|step| topics(step).iter().any(|topic| topic == dead_letters))
            else {
                let own = steps
                    .iter()
                    .filter(|step| !matches!(step.logic, Logic::Source))
                    .flat_map(topics);
                return Err(Halt::Fatal(format!(
                    "no step of this stream sends dead letters to `{dead_letters}`; theirs are {}. Is its --name given?",
                    Vec::from_iter(own).join(", ")
                )));
            };
            steps.drain(..failed);
        }
        let StepOptions { delivery, .. } = definition.properties.bind(&STEP)?;
        plan.flow.delivery = delivery.unwrap_or(Delivery::ExactlyOnce);
        (plan.flow.is_replay, plan.flow.is_once) = (true, true);
        plan.input = Input::Topics(plan.flow.binding.of_whole_topic(dead_letters).into());
        plan.binder = Some(KafkaOptions::read(&definition.properties, false)?.binder);
        (plan.chains, plan.outside.port, plan.name_is_derived) = (vec![steps], None, false);
        Ok(plan)
    }

    /// The options and bindings in force, under their full names, with secrets masked.
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut settings = vec![(STREAM_NAME, self.stream_name().to_owned())];
        settings.extend(self.outside.port.map(|port| ("server.port", port.to_string())));
        settings.extend(self.binder.iter().map(|binder| (Binder::BROKERS, binder.brokers.clone())));
        if let Input::Topics(binding) = &self.input {
            settings.push((InputBinding::DESTINATION, binding.destination()));
            settings
                .extend(self.flow.names.group.clone().map(|group| (InputBinding::GROUP, group)));
        }
        if let Destination::Topic(binding) = &self.flow.destination {
            settings.push((OutputBinding::DESTINATION, binding.topic.clone()));
            if let Some(key) = &binding.partition_key {
                settings.push((OutputBinding::PARTITION_KEY, key.to_string()));
                settings
                    .push((OutputBinding::PARTITION_COUNT, binding.options.partitions.to_string()));
            }
        }
        let options = self.chains[0].iter().flat_map(|step| step.options.clone());
        settings.into_iter().map(|(name, value)| (name.into(), value)).chain(options).collect()
    }

    pub fn stream_name(&self) -> &str {
        &self.flow.names.stream
    }
}

/// Those of the first app, since no other reads the input.
fn input_options(definition: &Definition, notes: &mut Vec<String>) -> Result<InputOptions> {
    let shared: InputOptions = definition.properties.bind(&INPUT)?;
    let Some((first, rest)) = definition.steps.split_first() else { return Ok(shared) };
    let own = first.properties.bind(&INPUT)?;
    for step in rest {
        let given: InputOptions = step.properties.bind(&INPUT)?;
        if given != shared && given != own {
            notes.push(format!(
                "{}: in one process, `trigger`, `start-from` and `max-rate-per-partition` count only on the first app or after the quotes",
                step.label
            ));
        }
    }
    Ok(own)
}
