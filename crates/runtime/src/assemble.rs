//! Connects a plan's segments to their inputs, and runs each on a thread.

use std::sync::Arc;
use std::sync::mpsc::Receiver;

use ferroflow_app::Submission;
use ferroflow_kafka::{Cluster, Consumer, InputBinding, Topic};
use tokio::sync::watch;

use crate::chain::{Chain, ChainBuilder, Draft};
use crate::halt::{Halt, Result};
use crate::health::Health;
use crate::metrics::Metrics;
use crate::options::Delivery;
use crate::plan::{Flow, PlannedStep, replay_group};
use crate::polling::Lease;
use crate::provision::{Provisioner, StateTopics};
use crate::segment::{
    Changelog, Connection, CursorKeeper, CursorTopic, Ending, InletLoop, Segment, TopicLoop,
};

/// What feeds the first segment.
pub enum Feed {
    /// With the way to grant a poller its leases.
    Inlet(Receiver<Submission>, watch::Sender<Option<Lease>>),
    Topics(Box<InputBinding>),
}

pub struct Assembly {
    pub flow: Flow,
    pub health: Arc<Health>,
    pub metrics: Metrics,
}

type Loop = Box<dyn FnOnce() -> Result<()> + Send>;

impl Assembly {
    /// Runs all segments to their end. The first to fail stops the rest.
    pub fn run(self, feed: Feed, chains: Vec<Vec<PlannedStep>>) -> Result<()> {
        let loops = self.open(feed, chains)?;
        self.health.note_started();
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(
                loops
                    .into_iter()
                    .map(|run| scope.spawn(|| run().inspect_err(|_| self.health.stop()))),
            );
            let crashed = |_| Err(Halt::Fatal("a segment has crashed".into()));
            let results = Vec::from_iter(
                threads.into_iter().map(|thread| thread.join().unwrap_or_else(crashed)),
            );
            // Where one segment has failed, the others have merely been stopped.
            let (stopped, ended): (Vec<_>, Vec<_>) =
                results.into_iter().partition(|result| matches!(result, Err(Halt::Stopped)));
            ended.into_iter().chain(stopped).collect()
        })
    }

    fn open(&self, feed: Feed, chains: Vec<Vec<PlannedStep>>) -> Result<Vec<Loop>> {
        let (mut queue, input) = match feed {
            Feed::Inlet(queue, leases) => (Some((queue, leases)), None),
            Feed::Topics(binding) => (None, Some(*binding)),
        };
        let provision = |cluster: &Cluster| {
            Provisioner::new(cluster.watched_by(self.health.pulse()), &self.flow, input.as_ref())
        };
        let provisioner = self.health.cluster.get().map(provision).transpose()?;
        if let Some(provisioner) = provisioner.as_ref().filter(|_| !self.flow.is_replay) {
            chains[0]
                .iter()
                .skip(1)
                .try_for_each(|step| provisioner.refuse_unread(&step.input.name))?;
        }
        let first_step = self.flow.names.of_step(chains[0].first().map_or("", |step| &step.label));
        let builder = ChainBuilder {
            flow: &self.flow,
            metrics: &self.metrics,
            provisioner: provisioner.as_ref(),
            concurrency: chains.len(),
        };
        let chains =
            chains.into_iter().map(|steps| builder.build(steps)).collect::<Result<Vec<_>>>()?;
        drop(provisioner);

        let group = match (&input, &self.flow.names.group) {
            (Some(input), _) if self.flow.is_replay => replay_group(&input.destination()),
            (_, Some(group)) => group.clone(),
            (_, None) => format!("anonymous.{}", uuid::Uuid::new_v4()),
        };
        // For each segment of a chain, and for what follows the last. The outside has no end,
        // unless the run is to stop where the input now does.
        let ending = |writers| Ending::new(writers, chains.len(), self.flow.flushes);
        let mut endings = vec![ending((!self.flow.is_once).into())];
        endings.extend(chains[0].drafts.iter().map(|_| ending(chains.len())));
        let mut loops = Vec::new();
        for Chain { drafts, mut directory, mut source_meter, mut cursor_topic } in chains {
            let own_topics = Vec::from_iter(
                drafts.iter().flat_map(|draft| &draft.topics).map(|topic| topic.name.to_string()),
            );
            for (depth, Draft { stages, topics, state }) in drafts.into_iter().enumerate() {
                let pulse = self.health.pulse();
                let cluster =
                    self.health.cluster.get().map(|cluster| cluster.watched_by(pulse.clone()));
                let transactions = (self.flow.delivery == Delivery::ExactlyOnce)
                    .then(|| self.flow.names.of_step(&loops.len().to_string()));
                let connection =
                    cluster.clone().map(|cluster| Connection { cluster, topics, transactions });
                let segment = Segment::open(stages, connection, pulse, self.metrics.clone())?;

                let shuffle = state
                    .as_ref()
                    .map(|state| self.flow.binding.of_whole_topic(&state.shuffle.name));
                let run: Loop = match (
                    queue.take(),
                    shuffle.as_ref().or(input.as_ref()).zip(cluster.clone()),
                ) {
                    (Some((queue, leases)), _) => {
                        let home = cursor_topic.take().zip(cluster);
                        let home = home
                            .map(|(topic, cluster)| self.join_pollers(topic, cluster))
                            .transpose()?;
                        let cursor = self.flow.cursor.clone().map(|name| CursorKeeper {
                            step: first_step.clone(),
                            name,
                            leases,
                            granted: 0,
                            home,
                        });
                        let (source_meter, directory, flushes) =
                            (source_meter.take(), directory.take(), self.flow.flushes);
                        Box::new(move || {
                            InletLoop { segment, queue, source_meter, directory, cursor, flushes }
                                .run()
                        })
                    }
                    (None, Some((binding, cluster))) => {
                        let consumer =
                            Consumer::join(&cluster, binding, &group, own_topics.clone())?;
                        let changelog = state.map(|StateTopics { changelog, shuffle }| {
                            Changelog::new(cluster, group.clone(), changelog, shuffle)
                        });
                        let topic_loop = TopicLoop::new(
                            segment,
                            consumer,
                            changelog,
                            endings[depth].clone(),
                            self.metrics.input(&binding.destination()),
                        );
                        Box::new(move || topic_loop.run())
                    }
                    (None, None) => return Err(Halt::Fatal("a topic needs a broker".into())),
                };
                let (output, health) = (endings[depth + 1].clone(), self.health.clone());
                loops.push(Box::new(move || {
                    run().inspect(|()| {
                        if !health.is_stopping() {
                            output.note_writer_done()
                        }
                    })
                }) as Loop);
            }
        }
        Ok(loops)
    }

    /// The group is not the stream's, whose every rebalance would cut a poll short.
    fn join_pollers(&self, topic: Topic, cluster: Cluster) -> Result<CursorTopic> {
        let binding = self.flow.binding.of_whole_topic(&topic.name);
        let consumer = Consumer::join(&cluster, &binding, &topic.name, Vec::new())?;
        Ok(CursorTopic { cluster, topic, consumer })
    }
}
