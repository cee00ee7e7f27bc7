//! Rewinding a stopped stream from one app on.

use std::fmt;

use ferroflow_kafka::{Cluster, Start, Subscription};
use ferroflow_state::Directory;

use crate::halt::{Halt, Result};
use crate::health::Health;
use crate::plan::{Input, Logic, Plan, PlannedStep};

enum Action {
    Move { group: String, topic: String, place: Start },
    DeleteTopic(String),
    DeleteState(String),
}

enum Home {
    Kafka { cluster: Cluster, groups: Vec<String> },
    Directory(Directory),
}

/// All that a reset would change. Doing it again finishes one that was interrupted.
pub struct Reset {
    home: Home,
    actions: Vec<Action>,
    clears_cursors: bool,
}

impl Reset {
    /// Changes nothing, and refuses a stream that is running.
    pub fn prepare(mut plan: Plan, from: &str) -> Result<Self> {
        plan.outside.logging.start();
        let steps = plan.chains.swap_remove(0);
        let Some(first) = steps.iter().position(|step| step.label == from) else {
            let labels = Vec::from_iter(steps.iter().map(|step| step.label.as_str())).join(", ");
            return Err(Halt::Fatal(format!("the stream has no label {from:?}; it has {labels}")));
        };
        let clears_cursors = first == 0 && plan.flow.cursor.is_some();
        if clears_cursors && plan.flow.binding.start != Start::Earliest {
            return Err(Halt::Fatal(format!(
                "{from} reads no topic, so `start-from` has no effect; give it its own `start`"
            )));
        }
        let (home, actions) = match (plan.binder.take(), &plan.flow.state_dir) {
            (Some(binder), _) => {
                Self::on_kafka(Cluster::new(binder, Health::new().pulse())?, &plan, &steps, first)?
            }
            (None, Some(path)) if path.is_dir() => {
                let directory = Directory::open(path, 0)?;
                let names = steps[first..].iter().map(|step| plan.flow.names.of_step(&step.label));
                let held = names.filter(|name| directory.names().contains(name));
                let actions = held.map(Action::DeleteState).collect();
                (Home::Directory(directory), actions)
            }
            (None, Some(path)) => return Err(Halt::Fatal(format!("there is no folder {path:?}"))),
            (None, None) => {
                return Err(Halt::Fatal("give the stream's --brokers, or its --state-dir".into()));
            }
        };
        let reset = Self { home, actions, clears_cursors };
        if reset.actions.is_empty() {
            return Err(Halt::Fatal(format!(
                "stream {} has nothing stored from {from} on. Is its --name given?",
                plan.stream_name()
            )));
        }
        reset.refuse_running()?;
        Ok(reset)
    }

    fn on_kafka(
        cluster: Cluster,
        plan: &Plan,
        steps: &[PlannedStep],
        first: usize,
    ) -> Result<(Home, Vec<Action>)> {
        cluster.wait_for_broker()?;
        let (names, mut actions) = (&plan.flow.names, Vec::new());
        // Unless the input comes again, what waits in a shuffle is its only copy.
        let mut is_repeated =
            matches!(steps[first].logic, Logic::Source) && plan.flow.cursor.is_some();
        let own_group = names.group.clone().unwrap_or_default();
        for (index, step) in steps.iter().enumerate().skip(first) {
            let place = if index == first { plan.flow.binding.start } else { Start::Latest };
            let group = if index == 0 { &own_group } else { &names.stream };
            for topic in input_topics(plan, step)? {
                if let Some(offsets) = cluster.group_offsets(group, &topic)? {
                    is_repeated |= index == first;
                    let moves =
                        place != Start::Earliest || offsets.values().any(|offset| *offset > 0);
                    actions.extend((moves && is_repeated).then(|| Action::Move {
                        group: group.clone(),
                        topic,
                        place,
                    }));
                } else if index == first && index > 0 && matches!(plan.input, Input::Topics(_)) {
                    return Err(Halt::Fatal(format!(
                        "there is no topic `{topic}` for {} to read again. If the stream runs fused, reset it from {}",
                        step.label, steps[0].label
                    )));
                }
            }
            let stored = match step.logic {
                Logic::Source => vec![names.cursor(&step.label)],
                Logic::Keyed { .. } if !is_repeated => vec![names.changelog(&step.label)],
                Logic::Keyed { .. } => {
                    vec![names.changelog(&step.label), names.shuffle(&step.label)]
                }
                Logic::Processor(_) | Logic::Sink(_) => Vec::new(),
            };
            for topic in stored {
                actions.extend(cluster.has_topic(&topic)?.then_some(Action::DeleteTopic(topic)));
            }
        }
        let groups = vec![own_group, names.stream.clone(), names.cursor(&steps[0].label)];
        Ok((Home::Kafka { cluster, groups }, actions))
    }

    /// A state directory is locked for as long as it is open.
    fn refuse_running(&self) -> Result<()> {
        let Home::Kafka { cluster, groups } = &self.home else { return Ok(()) };
        for group in groups {
            if cluster.has_members(group)? {
                return Err(Halt::Fatal(format!(
                    "group `{group}` has members. Stop the stream first, and after a crash wait out its session timeout"
                )));
            }
        }
        Ok(())
    }

    pub fn carry_out(self) -> Result<()> {
        self.refuse_running()?;
        for action in &self.actions {
            match (action, &self.home) {
                (Action::Move { group, topic, place }, Home::Kafka { cluster, .. }) => {
                    cluster.move_group(group, topic, *place)?;
                }
                (Action::DeleteTopic(topic), Home::Kafka { cluster, .. }) => {
                    cluster.admin()?.delete(topic)?
                }
                (Action::DeleteState(name), Home::Directory(directory)) => {
                    directory.remove(name)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// What a step reads when each app runs on its own.
fn input_topics(plan: &Plan, step: &PlannedStep) -> Result<Vec<String>> {
    match &plan.flow.binding.subscription {
        _ if matches!(step.logic, Logic::Source) => Ok(Vec::new()),
        _ if step.input.is_fused => Ok(vec![step.input.name.clone()]),
        Subscription::Topics(topics) => Ok(topics.clone()),
        Subscription::Pattern { .. } => {
            Err(Halt::Fatal("a pattern cannot be rewound; name the topics in its place".into()))
        }
    }
}

/// One line for each change.
impl fmt::Display for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.actions.iter().try_for_each(|action| match action {
            Action::Move { group, topic, place } => {
                writeln!(f, "move group {group} in topic {topic} to {place}")
            }
            Action::DeleteTopic(topic) => writeln!(f, "delete topic {topic}"),
            Action::DeleteState(name) => writeln!(f, "delete state {name}"),
        })?;
        if self.clears_cursors {
            writeln!(f, "and so forget where the source was, live and in every backfill")?;
        }
        Ok(())
    }
}
