//! Turns a plan's flow into running segments, creating the topics and opening the state.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;

use ferroflow_app::{StateSpec, Submission};
use ferroflow_kafka::{Consumer, InputBinding, Topic};
use ferroflow_state::{Directory, Identity, Store};

use crate::halt::{Halt, Result};
use crate::health::Health;
use crate::metrics::{Metrics, StepMeter};
use crate::options::Delivery;
use crate::plan::{Destination, Flow, Logic, PlannedStep};
use crate::provision::{Provisioner, StateTopics};
use crate::segment::{Changelog, Connection, Finished, InletLoop, Segment, TopicLoop};
use crate::stages::{
    Keeper, ProcessorStage, Retype, Router, SinkStage, Stage, StdoutWriter, TopicWriter,
};
use crate::step::Step;

/// What feeds the first segment.
pub enum Feed {
    Inlet(Receiver<Submission>),
    Topics(InputBinding),
}

pub struct Assembly {
    pub flow: Flow,
    pub feed: Feed,
    pub health: Arc<Health>,
    pub metrics: Metrics,
}

/// A segment that is not connected yet.
#[derive(Default)]
struct Draft {
    /// The label of its first step.
    label: String,
    stages: Vec<Stage>,
    /// All that it writes to.
    topics: Vec<Topic>,
    /// The topics of the keeper that it begins with, for all segments but the first.
    state: Option<StateTopics>,
}

struct Builder<'a> {
    flow: &'a Flow,
    metrics: &'a Metrics,
    /// `None` with no broker.
    provisioner: Option<Provisioner>,
    directory: Option<Directory>,
    source_meter: Option<StepMeter>,
    done: Vec<Draft>,
    draft: Draft,
}

type Loop = Box<dyn FnOnce() -> Result<()> + Send>;

impl Assembly {
    /// Runs all segments to their end. The first to fail stops the rest.
    pub fn run(self) -> Result<()> {
        let health = self.health.clone();
        let loops = self.open()?;
        health.note_started();
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(
                loops.into_iter().map(|run| scope.spawn(|| run().inspect_err(|_| health.stop()))),
            );
            let crashed = |_| Err(Halt::Fatal("a segment has crashed".into()));
            let results = threads.into_iter().map(|thread| thread.join().unwrap_or_else(crashed));
            results.filter(|result| !matches!(result, Err(Halt::Stopped))).fold(Ok(()), Result::and)
        })
    }

    fn open(self) -> Result<Vec<Loop>> {
        let Self { mut flow, feed, health, metrics } = self;
        let cluster = health.cluster.get();
        let binding = if let Feed::Topics(binding) = &feed { Some(binding) } else { None };
        let (steps, destination) = (
            std::mem::take(&mut flow.steps),
            std::mem::replace(&mut flow.destination, Destination::None),
        );
        let provision = |cluster: &ferroflow_kafka::Cluster| {
            Provisioner::new(cluster.watched_by(health.pulse()), flow.names.clone(), binding)
        };
        let mut builder = Builder {
            flow: &flow,
            metrics: &metrics,
            provisioner: cluster.map(provision).transpose()?,
            directory: None,
            source_meter: None,
            done: Vec::new(),
            draft: Draft::default(),
        };
        steps.into_iter().try_for_each(|step| builder.add(step))?;
        builder.end(destination)?;
        let Builder { provisioner, mut directory, mut source_meter, done, .. } = builder;
        // Closing its client takes a moment that the first record need not wait for.
        std::thread::spawn(move || drop(provisioner));

        let group = flow
            .names
            .group
            .clone()
            .unwrap_or_else(|| format!("anonymous.{}", uuid::Uuid::new_v4()));
        let (mut loops, mut feed, mut upstream) =
            (Vec::<Loop>::new(), Some(feed), Finished::default());
        for (index, Draft { label, stages, topics, state }) in done.into_iter().enumerate() {
            let pulse = health.pulse();
            let cluster = cluster.map(|cluster| cluster.watched_by(pulse.clone()));
            let transactions = (flow.delivery == Delivery::ExactlyOnce)
                .then(|| format!("{}-{index}", flow.names.of_step(&label)));
            let connection =
                cluster.clone().map(|cluster| Connection { cluster, topics, transactions });
            let segment = Segment::open(stages, connection, pulse, metrics.recoveries.clone())?;
            let run: Loop = match (
                feed.take().or(state.as_ref().map(|state| Feed::Topics(state.binding()))),
                cluster,
            ) {
                (Some(Feed::Inlet(queue)), cluster) => {
                    let is_volatile = cluster.is_none() && directory.is_none();
                    let (source_meter, directory, flushes) =
                        (source_meter.take(), directory.take(), flow.flushes);
                    Box::new(move || {
                        InletLoop { segment, queue, source_meter, directory, flushes, is_volatile }
                            .run()
                    })
                }
                (Some(Feed::Topics(binding)), Some(cluster)) => {
                    let consumer = Consumer::join(&cluster, &binding, &group)?;
                    let shuffle = state.map(|StateTopics { changelog, shuffle }| {
                        (
                            Changelog::new(cluster.clone(), group.clone(), changelog, shuffle),
                            upstream.clone(),
                        )
                    });
                    let lag = metrics.lag(&binding.topics);
                    Box::new(move || TopicLoop::new(segment, cluster, consumer, shuffle, lag).run())
                }
                _ => return Err(Halt::Fatal("a topic needs a broker".into())),
            };
            upstream = Finished::default();
            let (finished, health) = (upstream.clone(), health.clone());
            loops.push(Box::new(move || {
                run().map(|()| finished.store(!health.is_stopping(), Ordering::Release))
            }));
        }
        Ok(loops)
    }
}

impl Builder<'_> {
    fn add(&mut self, planned: PlannedStep) -> Result<()> {
        let PlannedStep { label, logic, inputs, input_type, output_type, .. } = planned;
        if self.draft.label.is_empty() {
            self.draft.label.clone_from(&label);
        }
        let routes = match (&self.provisioner, &logic) {
            (None, _) | (_, Logic::Source) => Vec::new(),
            (Some(provisioner), _) => provisioner.dead_letters(&inputs)?,
        };
        let dead_letter_topics = || routes.iter().map(|route| route.topic.clone());
        let metrics = self.metrics;
        let step = || Step::new(&label, routes.clone(), metrics.step(&label));
        self.draft.topics.extend(dead_letter_topics());
        self.draft.stages.extend(Retype::input(input_type).map(Stage::Retype));
        match logic {
            Logic::Source => self.source_meter = Some(metrics.step(&label)),
            Logic::Processor(app) => {
                self.draft.stages.push(Stage::Processor(ProcessorStage::new(app, step())))
            }
            Logic::Sink(app) => {
                self.draft.stages.push(Stage::Sink(SinkStage { app, step: step() }));
                return Ok(());
            }
            Logic::Keyed { router, keeper } => {
                let (spec, input) = (keeper.state_spec(), inputs.join(","));
                let cache_parent = self.flow.state_dir.clone().unwrap_or_else(std::env::temp_dir);
                let mut store = Store::new(spec.retention, spec.options.max_memory, cache_parent);
                if let Some(provisioner) = &self.provisioner {
                    let state = provisioner.state(&label, &input, &spec)?;
                    let shuffle = &state.shuffle;
                    let capacity = shuffle.capacity().min(state.changelog.capacity());
                    let router = Router::new(router, step(), shuffle.partitions, capacity);
                    self.draft
                        .stages
                        .extend([Stage::Router(router), Stage::Shuffle(shuffle.name.clone())]);
                    self.draft.topics.push(shuffle.clone());
                    let topics = dead_letter_topics().chain([state.changelog.clone()]).collect();
                    let next = Draft {
                        label: label.clone(),
                        stages: Vec::new(),
                        topics,
                        state: Some(state),
                    };
                    self.done.push(std::mem::replace(&mut self.draft, next));
                } else {
                    self.load(&mut store, &label, &input, &spec)?;
                    self.draft.stages.push(Stage::Router(Router::new(
                        router,
                        step(),
                        1,
                        usize::MAX,
                    )));
                }
                self.draft.stages.push(Stage::Keeper(Keeper::new(
                    keeper,
                    step(),
                    store,
                    metrics.state(&label),
                )));
            }
        }
        self.draft.stages.extend(Retype::output(output_type).map(Stage::Retype));
        Ok(())
    }

    /// Opens a step's state in `--state-dir`, if there is one.
    fn load(
        &mut self,
        store: &mut Store,
        label: &str,
        input: &str,
        spec: &StateSpec,
    ) -> Result<()> {
        let Some(path) = &self.flow.state_dir else { return Ok(()) };
        let directory = match &mut self.directory {
            Some(directory) => directory,
            none => none.insert(Directory::open(path, spec.options.max_memory / 2)?),
        };
        let (name, stream, held) =
            (self.flow.names.of_step(label), self.flow.names.of_step(""), directory.names());
        if !held.is_empty() && !held.iter().any(|held| held.starts_with(&stream)) {
            let held = held.join(", ");
            tracing::warn!(
                "{name} starts with no state: {path:?} holds only that of {held}. To share it, give the stream's --name"
            );
        }
        store.load(directory, &name, &Identity::new(input, &spec.key_rule, 1)).map_err(|error| {
            Halt::Fatal(format!("{label}: {error}. Go back to that, or start afresh with another --state-dir or --name"))
        })
    }

    fn end(&mut self, destination: Destination) -> Result<()> {
        match (destination, &self.provisioner) {
            (Destination::Topic { binding, partition_key }, Some(provisioner)) => {
                let topic = provisioner.output(&binding)?;
                self.draft.topics.push(topic.clone());
                let partitioner = partition_key.map(|key| (key, binding.partitions));
                self.draft.stages.push(Stage::Topic(TopicWriter { topic, partitioner }));
            }
            (Destination::None, _) => {}
            _ => self.draft.stages.push(Stage::Stdout(StdoutWriter::default())),
        }
        self.done.push(std::mem::take(&mut self.draft));
        Ok(())
    }
}
