//! Creates and checks the topics of a stream.

use std::ops::ControlFlow;

use ferroflow_app::StateSpec;
use ferroflow_kafka::{
    Admin, Cluster, InputBinding, OutputBinding, Subscription, Topic, TopicKind,
};
use ferroflow_state::Identity;

use crate::halt::{Halt, Result};
use crate::plan::{Flow, Names, StepInput, replay_group};
use crate::step::DeadLetterRoute;

pub struct StateTopics {
    pub changelog: Topic,
    pub shuffle: Topic,
}

pub struct Provisioner {
    cluster: Cluster,
    admin: Admin,
    names: Names,
    dead_letter_partitions: Option<usize>,
    /// Empty unless the stream reads a list of topics.
    pub inputs: Vec<Topic>,
}

impl Provisioner {
    /// Waits for the broker.
    pub fn new(cluster: Cluster, flow: &Flow, input: Option<&InputBinding>) -> Result<Self> {
        cluster.wait_for_broker()?;
        let (admin, mut inputs) = (cluster.admin()?, Vec::new());
        if let Some(InputBinding {
            subscription: Subscription::Topics(topics),
            topic: options,
            ..
        }) = input
        {
            for topic in topics {
                if flow.is_replay && cluster.group_offsets(&replay_group(topic), topic)?.is_none() {
                    return Err(Halt::Fatal(format!("there is no topic {topic:?}")));
                }
                inputs.push(admin.ensure(
                    topic,
                    TopicKind::Destination(options),
                    options.partitions,
                )?);
            }
        }
        let dead_letter_partitions = flow.binding.dead_letters.partitions;
        Ok(Self { cluster, admin, names: flow.names.clone(), dead_letter_partitions, inputs })
    }

    /// A fused stream never reads the topics that lay between its apps when they ran apart.
    pub fn refuse_unread(&self, topic: &str) -> Result<()> {
        let group = &self.names.stream;
        let Some(offsets) = self.cluster.group_offsets(group, topic)? else { return Ok(()) };
        let mut has_unread = false;
        self.cluster.scan(group, topic, &offsets, |_| {
            has_unread = true;
            ControlFlow::Break(())
        })?;
        if !has_unread {
            return Ok(());
        }
        Err(Halt::Fatal(format!(
            "topic `{topic}` holds records that group `{group}` has not read, and a fused stream would skip them. Run the apps after it on their own until they have caught up"
        )))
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

    pub fn output(&self, OutputBinding { topic, options, .. }: &OutputBinding) -> Result<Topic> {
        let topic =
            self.admin.ensure(topic, TopicKind::Destination(options), options.partitions)?;
        if topic.partitions < options.partitions {
            return Err(Halt::Fatal(format!(
                "topic `{}` has {} partition(s), but partitionCount is {}; add partitions, or set the binder's autoAddPartitions",
                topic.name, topic.partitions, options.partitions
            )));
        }
        Ok(topic)
    }

    pub fn dead_letters(&self, step_input: &StepInput) -> Result<Vec<DeadLetterRoute>> {
        let kind = TopicKind::DeadLetters { input_bytes: self.input_bytes() };
        let partitions = self.dead_letter_partitions.unwrap_or(self.input_partitions());
        let route = |(input, topic): &(String, String)| {
            Ok(DeadLetterRoute {
                input: input.clone(),
                input_stamps_on_append: self.inputs.iter().any(|topic| topic.stamps_on_append),
                is_fused: step_input.is_fused,
                topic: self.admin.ensure(topic, kind, partitions)?,
            })
        };
        step_input.dead_letters.iter().map(route).collect()
    }

    pub fn cursor(&self, label: &str) -> Result<Topic> {
        let kind = TopicKind::Changelog { input_bytes: 0 };
        let topic = self.admin.ensure(&self.names.cursor(label), kind, 1)?;
        if topic.partitions > 1 {
            return Err(Halt::Fatal(format!(
                "topic `{}` has {} partitions, so several instances would poll; it must have one",
                topic.name, topic.partitions
            )));
        }
        Ok(topic)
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
