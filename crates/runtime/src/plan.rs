//! From a stream's definition to all that running it needs, with no network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use ferroflow_app::{App, Digest, Expression, KeyedProcessor, Processor, Shape, Sink, Source};
use ferroflow_kafka::{Binder, InputBinding, OutputBinding, check_topic_name};
use ferroflow_properties::Properties;

use crate::halt::{Halt, Result};
use crate::options::{
    APP_LABEL, Delivery, RUN, RunOptions, SERVER, STEP, STREAM, STREAM_NAME, ServerOptions,
    StepOptions, StreamOptions,
};

const DEFAULT_PORT: u16 = 8080;
const PARTITION_KEY: &str = "spring.cloud.stream.bindings.output.producer.partitionKeyExpression";

pub struct StepDefinition {
    pub app: &'static App,
    pub label: String,
    /// The first step's also hold the input binding, and the last one's the output binding.
    pub properties: Properties,
}

pub struct Definition {
    pub steps: Vec<StepDefinition>,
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
    Topics(InputBinding),
}

pub(crate) enum Logic {
    /// The source itself is the plan's input.
    Source,
    Processor(Box<dyn Processor>),
    Keyed {
        router: Box<dyn KeyedProcessor>,
        keeper: Box<dyn KeyedProcessor>,
    },
    Sink(Box<dyn Sink>),
}

pub(crate) struct PlannedStep {
    pub label: String,
    pub logic: Logic,
    /// The topics that the step reads when each app runs on its own.
    pub inputs: Vec<String>,
    pub input_type: Option<String>,
    pub output_type: Option<String>,
    /// The app's options, fit for the log.
    pub options: Vec<(String, String)>,
}

pub(crate) enum Destination {
    /// The last step is a sink.
    None,
    Stdout,
    Topic {
        binding: OutputBinding,
        partition_key: Option<Expression>,
    },
}

/// The names of what a stream has in Kafka.
#[derive(Clone)]
pub(crate) struct Names {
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

    pub fn dead_letters(&self, input: &str) -> String {
        format!("error.{input}.{}", self.group.as_deref().unwrap_or("anonymous"))
    }
}

/// What becomes of the messages between the input and the end.
pub(crate) struct Flow {
    pub names: Names,
    pub steps: Vec<PlannedStep>,
    pub destination: Destination,
    pub delivery: Delivery,
    pub state_dir: Option<PathBuf>,
    /// Whether the end of the input sends what is held back.
    pub flushes: bool,
}

/// A stream whose apps are built and whose options are valid.
pub struct Plan {
    pub(crate) input: Input,
    pub(crate) flow: Flow,
    /// `None` when the stream runs with no broker.
    pub(crate) binder: Option<Binder>,
    pub(crate) server: Option<SocketAddr>,
    /// Where Data Flow sends its probes, if that is not `server`.
    pub(crate) probe_server: Option<SocketAddr>,
    pub(crate) name_is_derived: bool,
    pub(crate) app_name: String,
    pub(crate) log_level: tracing::level_filters::LevelFilter,
    pub(crate) tags: Vec<(String, String)>,
}

impl Plan {
    pub fn new(definition: &Definition) -> Result<Self> {
        let Definition { steps, properties, .. } = definition;
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return Err(Halt::Fatal("a stream needs an app".into()));
        };
        let run: RunOptions = properties.bind(&RUN)?;
        let input = match first.app.shape {
            Shape::Source(build) => Input::Source(first.built(build)?),
            _ if definition.reads_topic => {
                Input::Topics(InputBinding::read(&first.properties, definition.is_standalone)?)
            }
            _ => Input::Stdin { whole: run.whole_input },
        };
        let destination = match last.app.shape {
            Shape::Sink(_) => Destination::None,
            _ if definition.writes_topic => Destination::Topic {
                binding: OutputBinding::read(&last.properties)?,
                partition_key: last.properties.parse(PARTITION_KEY, str::parse)?,
            },
            _ => Destination::Stdout,
        };
        let binder = Some(Binder::read(properties)?).filter(|binder| {
            binder.is_configured || definition.reads_topic || definition.writes_topic
        });

        let given_name = properties.get(STREAM_NAME)?;
        let name_is_derived = given_name.is_none();
        let stream = given_name.unwrap_or_else(|| derive_name(steps, &input, &destination));
        let group = match &input {
            Input::Topics(binding) if definition.is_standalone => binding.group.clone(),
            Input::Topics(InputBinding { group: Some(group), .. }) => Some(group.clone()),
            _ => Some(stream.clone()),
        };
        let names = Names { stream, group };
        let mut inputs = match &input {
            Input::Topics(binding) => binding.topics.clone(),
            _ => vec![names.of_step("stdin")],
        };
        let (mut planned, mut delivery) = (Vec::new(), Delivery::AtLeastOnce);
        for step in steps {
            let (step, its_delivery) = step.plan(inputs)?;
            inputs = vec![names.of_step(&step.label)];
            delivery = delivery.max(its_delivery);
            planned.push(step);
        }
        let StreamOptions { state_dir } = properties.bind(&STREAM)?;
        let flushes = run.flush || (binder.is_none() && state_dir.is_none());
        let flow = Flow { names, steps: planned, destination, delivery, state_dir, flushes };

        let answers_requests = matches!(&input, Input::Source(source) if source.answers_requests());
        flow.check(binder.is_some(), answers_requests)?;
        let (server, probe_server) = servers(definition, answers_requests)?;
        Ok(Self {
            input,
            flow,
            binder,
            server,
            probe_server,
            name_is_derived,
            app_name: if definition.is_standalone {
                first.app.binary()
            } else {
                "ferroflow".into()
            },
            log_level: crate::logging::level(properties)?,
            tags: properties.map("management.metrics.tags")?.into_iter().collect(),
        })
    }

    /// The options and bindings in force, under their full names, with secrets masked.
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut settings = vec![(STREAM_NAME, self.stream_name().to_owned())];
        settings.extend(self.server.map(|address| ("server.port", address.port().to_string())));
        settings.extend(self.binder.iter().map(|binder| (Binder::BROKERS, binder.brokers.clone())));
        if let Input::Topics(binding) = &self.input {
            settings.push((InputBinding::DESTINATION, binding.topics.join(",")));
            settings
                .extend(self.flow.names.group.clone().map(|group| (InputBinding::GROUP, group)));
        }
        if let Destination::Topic { binding, partition_key } = &self.flow.destination {
            settings.push((OutputBinding::DESTINATION, binding.topic.clone()));
            if let Some(key) = partition_key {
                settings.push((PARTITION_KEY, key.to_string()));
                settings.push((OutputBinding::PARTITION_COUNT, binding.partitions.to_string()));
            }
        }
        let options = self.flow.steps.iter().flat_map(|step| step.options.clone());
        settings.into_iter().map(|(name, value)| (name.into(), value)).chain(options).collect()
    }

    pub fn stream_name(&self) -> &str {
        &self.flow.names.stream
    }
}

impl StepDefinition {
    fn built<T: ?Sized>(
        &self,
        build: fn(&ferroflow_properties::Group, &Properties) -> ferroflow_app::Result<Box<T>>,
    ) -> Result<Box<T>> {
        build(&self.app.options, &self.properties)
            .map_err(|error| Halt::Fatal(format!("{}: {error}", self.label)))
    }

    fn plan(&self, inputs: Vec<String>) -> Result<(PlannedStep, Delivery)> {
        let (logic, usual_delivery) = match self.app.shape {
            Shape::Source(_) => (Logic::Source, Delivery::AtLeastOnce),
            Shape::Processor(build) => {
                (Logic::Processor(self.built(build)?), Delivery::AtLeastOnce)
            }
            Shape::Sink(build) => (Logic::Sink(self.built(build)?), Delivery::AtLeastOnce),
            Shape::Keyed(build) => (
                Logic::Keyed { router: self.built(build)?, keeper: self.built(build)? },
                Delivery::ExactlyOnce,
            ),
        };
        let options: StepOptions = self.properties.bind(&STEP)?;
        let content_type = |binding| {
            self.properties.get(&format!("spring.cloud.stream.bindings.{binding}.content-type"))
        };
        let step = PlannedStep {
            label: self.label.clone(),
            logic,
            inputs,
            input_type: content_type("input")?.or(options.input_type),
            output_type: content_type("output")?.or(options.output_type),
            options: self.properties.effective(&self.app.options)?,
        };
        Ok((step, options.delivery.unwrap_or(usual_delivery)))
    }
}

impl Flow {
    fn check(&self, uses_kafka: bool, answers_requests: bool) -> Result<()> {
        for PlannedStep { label, logic, inputs, .. } in &self.steps {
            if uses_kafka && !matches!(logic, Logic::Source) {
                inputs
                    .iter()
                    .try_for_each(|input| check_topic_name(&self.names.dead_letters(input)))?;
            }
            let Logic::Keyed { keeper, .. } = logic else { continue };
            if uses_kafka || self.state_dir.is_some() {
                check_topic_name(&self.names.changelog(label))?;
            } else if answers_requests && keeper.state_spec().holds_back {
                return Err(Halt::Fatal(format!(
                    "{label} holds records back, so a crash would lose some that HTTP clients were told are safe; give --state-dir or --brokers"
                )));
            }
            if self.names.group.is_none() {
                return Err(Halt::Fatal(format!(
                    "{label} keeps state, which an anonymous group would lose at each start; set {}",
                    InputBinding::GROUP
                )));
            }
        }
        Ok(())
    }
}

/// A name that a restart finds again, and that no stream with other topics or labels has.
/// Stored state is found by it, so the rule must not change.
fn derive_name(steps: &[StepDefinition], input: &Input, destination: &Destination) -> String {
    let labels: Vec<_> = steps.iter().map(|step| step.label.as_str()).collect();
    let from = match input {
        Input::Topics(binding) => {
            format!("{}@{}", binding.topics.join(","), binding.group.as_deref().unwrap_or(""))
        }
        _ => String::new(),
    };
    let to = match destination {
        Destination::Topic { binding, .. } => binding.topic.as_str(),
        _ => "",
    };
    let [a, b, c, d, ..] = Digest::of(format!("{from}>{}>{to}", labels.join("|")).as_bytes()).0;
    let readable: String = labels
        .join("-")
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
        .take(32)
        .collect();
    format!("{readable}-{:08x}", u32::from_be_bytes([a, b, c, d]))
}

/// The server's address, and the one for Data Flow's probes if those go elsewhere.
fn servers(
    definition: &Definition,
    answers_requests: bool,
) -> Result<(Option<SocketAddr>, Option<SocketAddr>)> {
    let properties = &definition.properties;
    let mut port = None;
    for step in &definition.steps {
        port = port.or(step.properties.bind::<ServerOptions>(&SERVER)?.port);
    }
    let port = port.or((definition.is_standalone || answers_requests).then_some(DEFAULT_PORT));
    let ip = properties
        .parse("server.address", str::parse::<IpAddr>)?
        .unwrap_or(Ipv4Addr::UNSPECIFIED.into());
    // With no metadata, Data Flow does not know that `port` is `server.port`, and probes 8080.
    let is_unexpanded =
        properties.get(APP_LABEL)?.is_some() && properties.is_set_by_short_name(&SERVER, "port");
    let probe_port = (is_unexpanded && port != Some(DEFAULT_PORT)).then_some(DEFAULT_PORT);
    Ok((port.map(|port| (ip, port).into()), probe_port.map(|port| (ip, port).into())))
}
