//! Creates and checks the topics of a stream.

use ferroflow_app::StateSpec;
use ferroflow_kafka::{Admin, Cluster, InputBinding, OutputBinding, Topic, TopicKind};
use ferroflow_state::Identity;

use crate::halt::{Halt, Result};
use crate::plan::Names;
use crate::step::DeadLetterRoute;

pub struct StateTopics {
    pub changelog: Topic,
    pub shuffle: Topic,
}

impl StateTopics {
    /// How the segment with the state reads the shuffle.
    pub fn binding(&self) -> InputBinding {
        let Topic { name, partitions, .. } = &self.shuffle;
        InputBinding {
            topics: vec![name.to_string()],
            group: None,
            starts_at_latest: false,
            partitions: *partitions,
        }
    }
}

pub struct Provisioner {
    cluster: Cluster,
    admin: Admin,
    names: Names,
    /// Empty when a source or standard input feeds the stream.
    inputs: Vec<Topic>,
}

impl Provisioner {
    /// Waits for the broker.
    pub fn new(cluster: Cluster, names: Names, input: Option<&InputBinding>) -> Result<Self> {
        cluster.wait_for_broker()?;
        let (admin, mut inputs) = (cluster.admin()?, Vec::new());
        if let Some(InputBinding { topics, partitions, .. }) = input {
            for topic in topics {
                inputs.push(admin.ensure(topic, TopicKind::Destination, *partitions)?);
            }
        }
        Ok(Self { cluster, admin, names, inputs })
    }

    fn input_bytes(&self) -> usize {
        self.inputs.iter().map(|topic| topic.max_bytes).max().unwrap_or(0)
    }

    fn input_partitions(&self) -> usize {
        self.inputs
            .iter()
            .map(|topic| topic.partitions)
            .max()
            .unwrap_or(self.cluster.min_partitions())
    }

    pub fn output(&self, binding: &OutputBinding) -> Result<Topic> {
        let topic =
            self.admin.ensure(&binding.topic, TopicKind::Destination, binding.partitions)?;
        if topic.partitions < binding.partitions {
            return Err(Halt::Fatal(format!(
                "topic `{}` has {} partition(s), but partitionCount is {}; add partitions to it",
                topic.name, topic.partitions, binding.partitions
            )));
        }
        Ok(topic)
    }

    pub fn dead_letters(&self, step_inputs: &[String]) -> Result<Vec<DeadLetterRoute>> {
        let kind = TopicKind::DeadLetters { input_bytes: self.input_bytes() };
        let route = |input: &String| {
            Ok(DeadLetterRoute {
                input: input.clone(),
                input_stamps_on_append: self.inputs.iter().any(|topic| topic.stamps_on_append),
                topic: self.admin.ensure(
                    &self.names.dead_letters(input),
                    kind,
                    self.input_partitions(),
                )?,
            })
        };
        step_inputs.iter().map(route).collect()
    }

    /// Refuses state that was built otherwise, before anything is shuffled by another rule.
    pub fn state(&self, label: &str, input: &str, spec: &StateSpec) -> Result<StateTopics> {
        let (input_bytes, given) =
            (self.input_bytes(), spec.options.state_partitions.map(|count| count.get().into()));
        let (changelog, shuffle) = (self.names.changelog(label), self.names.shuffle(label));
        // Of instances that start at once, the one that creates the changelog decides the count.
        let changelog = self.admin.ensure(
            &changelog,
            TopicKind::Changelog { input_bytes },
            given.unwrap_or(self.input_partitions()),
        )?;
        let shuffle = self.admin.ensure(
            &shuffle,
            TopicKind::Shuffle { input_bytes },
            changelog.partitions,
        )?;

        let identity = |partitions| Identity::new(input, &spec.key_rule, partitions);
        let group = self.names.group.as_deref().unwrap_or_default();
        let stored = self.cluster.first_identity(
            group,
            &changelog,
            Identity::TAG,
            &identity(changelog.partitions).encode(),
        )?;
        for partitions in [changelog.partitions, shuffle.partitions].into_iter().chain(given) {
            identity(partitions).check(&stored).map_err(|error| {
                Halt::Fatal(format!(
                    "{label}: {error}. Go back to that; or start afresh, under another label or after deleting the topics `{}` and `{}`",
                    changelog.name, shuffle.name
                ))
            })?;
        }
        Ok(StateTopics { changelog, shuffle })
    }
}
