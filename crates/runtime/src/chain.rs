//! Turns planned steps into stages, cut into segments at each shuffle.

use ferroflow_app::{KeyedProcessor, StateSpec};
use ferroflow_kafka::Topic;
use ferroflow_state::{Directory, Identity, Store};

use crate::halt::{Halt, Result};
use crate::metrics::{Metrics, StepMeter};
use crate::plan::{Destination, Flow, Logic, PlannedStep};
use crate::provision::{Provisioner, StateTopics};
use crate::stages::{
    Keeper, ProcessorStage, Reopener, Retype, Router, SinkStage, Stage, StdoutWriter, TopicWriter,
};
use crate::step::Step;

/// A segment that is not connected yet.
#[derive(Default)]
pub struct Draft {
    pub stages: Vec<Stage>,
    /// All that it writes to.
    pub topics: Vec<Topic>,
    /// For all segments but the first, the topics of the keeper that it begins with.
    pub state: Option<StateTopics>,
}

#[derive(Default)]
pub struct Chain {
    pub drafts: Vec<Draft>,
    /// The durable copy of the state, with no broker.
    pub directory: Option<Directory>,
    pub source_meter: Option<StepMeter>,
    /// For a source that polls, on Kafka.
    pub cursor_topic: Option<Topic>,
}

pub struct ChainBuilder<'a> {
    pub flow: &'a Flow,
    pub metrics: &'a Metrics,
    /// `None` with no broker.
    pub provisioner: Option<&'a Provisioner>,
    /// How many chains share each step's memory.
    pub concurrency: usize,
}

impl ChainBuilder<'_> {
    pub fn build(&self, steps: Vec<PlannedStep>) -> Result<Chain> {
        let mut chain = Chain { directory: self.open_directory(&steps)?, ..Chain::default() };
        let mut draft = Draft::default();
        if self.flow.is_replay {
            draft.stages.push(Stage::Reopen(Reopener::new(!steps.is_empty())));
        }
        for PlannedStep { label, logic, input, input_type, output_type, .. } in steps {
            let routes = match (self.provisioner, &logic) {
                (None, _) | (_, Logic::Source) => Vec::new(),
                (Some(provisioner), _) => provisioner.dead_letters(&input)?,
            };
            let dead_letter_topics = Vec::from_iter(routes.iter().map(|route| route.topic.clone()));
            let step = || {
                Step::new(
                    &label,
                    routes.clone(),
                    self.flow.binding.retry,
                    self.metrics.step(&label),
                )
            };
            draft.topics.extend_from_slice(&dead_letter_topics);
            draft.stages.extend(Retype::input(input_type).map(Stage::Retype));
            match logic {
                Logic::Source => {
                    chain.source_meter = Some(self.metrics.step(&label));
                    let provisioner = self.provisioner.filter(|_| self.flow.cursor.is_some());
                    chain.cursor_topic = provisioner.map(|it| it.cursor(&label)).transpose()?;
                    draft.topics.extend(chain.cursor_topic.clone());
                }
                Logic::Processor(mut app) => {
                    app.register_meters(&self.metrics.meters.of_step(&label));
                    draft.stages.push(Stage::Processor(ProcessorStage::new(app, step())))
                }
                Logic::Sink(app) => {
                    draft.stages.push(Stage::Sink(SinkStage { app, step: step() }));
                    break;
                }
                Logic::Keyed { router, keeper } => {
                    let spec = keeper.state_spec();
                    let cache_parent =
                        self.flow.state_dir.clone().unwrap_or_else(std::env::temp_dir);
                    let mut store = Store::new(
                        spec.retention,
                        spec.options.max_memory / self.concurrency,
                        cache_parent,
                    );
                    if let Some(provisioner) = self.provisioner {
                        let state = provisioner.state(&label, &input.name, &spec)?;
                        self.end_at_shuffle(&mut draft, router, step(), &state);
                        let topics = [dead_letter_topics, vec![state.changelog.clone()]].concat();
                        chain.drafts.push(std::mem::replace(
                            &mut draft,
                            Draft { stages: Vec::new(), topics, state: Some(state) },
                        ));
                        if self.flow.is_replay {
                            // The running stream has the state, and takes it from here.
                            return Ok(chain);
                        }
                    } else {
                        if let Some(directory) = &chain.directory {
                            self.load(directory, &mut store, &label, &input.name, &spec)?;
                        }
                        draft.stages.push(Stage::Router(Router::new(
                            router,
                            step(),
                            1,
                            usize::MAX,
                            true,
                        )));
                    }
                    draft.stages.push(Stage::Keeper(Keeper::new(
                        keeper,
                        step(),
                        store,
                        self.metrics.state(&label),
                    )));
                }
            }
            draft.stages.extend(Retype::output(output_type).map(Stage::Retype));
        }
        self.end(&mut draft)?;
        chain.drafts.push(draft);
        Ok(chain)
    }

    fn end_at_shuffle(
        &self,
        draft: &mut Draft,
        app: Box<dyn KeyedProcessor>,
        step: Step,
        state: &StateTopics,
    ) {
        let StateTopics { changelog, shuffle } = state;
        let capacity = shuffle.capacity().min(changelog.capacity());
        let router = Router::new(app, step, shuffle.partitions, capacity, !self.flow.is_replay);
        draft.stages.extend([Stage::Router(router), Stage::Shuffle(shuffle.name.clone())]);
        draft.topics.push(shuffle.clone());
    }

    fn end(&self, draft: &mut Draft) -> Result<()> {
        match (&self.flow.destination, self.provisioner) {
            (Destination::None, _) => {}
            (Destination::Topic(binding), Some(provisioner)) => {
                let topic = provisioner.output(binding)?;
                draft.topics.push(topic.clone());
                draft.stages.push(Stage::Topic(TopicWriter::new(topic, binding.as_ref().clone())));
            }
            (Destination::Origin, Some(provisioner)) => {
                draft.topics.extend_from_slice(&provisioner.inputs);
                draft.stages.push(Stage::Origin);
            }
            _ => draft.stages.push(Stage::Stdout(StdoutWriter::default())),
        }
        Ok(())
    }

    /// Opens `--state-dir`, if it is the home of any of the steps' state.
    fn open_directory(&self, steps: &[PlannedStep]) -> Result<Option<Directory>> {
        let is_home = self.provisioner.is_none()
            && steps.iter().any(|step| step.logic.keeps_state(self.flow));
        let Some(path) = self.flow.state_dir.as_ref().filter(|_| is_home) else { return Ok(None) };
        let cache_bytes = |step: &PlannedStep| match &step.logic {
            Logic::Keyed { keeper, .. } => keeper.state_spec().options.max_memory / 2,
            _ => 0,
        };
        let directory = Directory::open(path, steps.iter().map(cache_bytes).max().unwrap_or(0))?;
        let (names, held) = (&self.flow.names, directory.names());
        if !held.is_empty() && !held.iter().any(|held| held.starts_with(&names.of_step(""))) {
            tracing::warn!(
                "{} starts with no state: {path:?} holds only that of {}. To share it, give the stream's --name",
                names.stream,
                held.join(", ")
            );
        }
        Ok(Some(directory))
    }

    fn load(
        &self,
        directory: &Directory,
        store: &mut Store,
        label: &str,
        input: &str,
        spec: &StateSpec,
    ) -> Result<()> {
        let name = self.flow.names.of_step(label);
        store.load(directory, &name, &Identity::new(input, &spec.key_rule, 1)).map_err(|error| {
            Halt::Fatal(format!("{label}: {error}. Go back to that, or start afresh with another --state-dir or --name"))
        })
    }
}
