//! Rewinding a stopped stream from one app on.

use std::fmt;

use ferroflow_kafka::{Cluster, Start, Subscription};
use ferroflow_state::Directory;

use crate::halt::{Halt, Result};
use crate::health::Health;
use crate::plan::{Input, Logic, Plan, PlannedStep};

enum Change {
    Move { group: String, topic: String, place: Start },
    Delete(String),
}

enum Changes {
    /// With the groups that must have no members.
    OnKafka { cluster: Cluster, groups: Vec<String>, changes: Vec<Change> },
    /// The names of the states to delete.
    InDirectory(Directory, Vec<String>),
}

/// All that a reset would change. Doing it again finishes one that was interrupted.
pub struct Reset {
    changes: Changes,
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
        let changes = match (plan.binder.take(), &plan.flow.state_dir) {
            (Some(binder), _) => {
                Self::on_kafka(Cluster::new(binder, Health::new().pulse())?, &plan, &steps, first)?
            }
            (None, Some(path)) if path.is_dir() => {
                let directory = Directory::open(path, 0)?;
                let names = steps[first..].iter().map(|step| plan.flow.names.of_step(&step.label));
                let held = names.filter(|name| directory.names().contains(name));
                let states = held.collect();
                Changes::InDirectory(directory, states)
            }
            (None, Some(path)) => return Err(Halt::Fatal(format!("there is no folder {path:?}"))),
            (None, None) => {
                return Err(Halt::Fatal("give the stream's --brokers, or its --state-dir".into()));
            }
        };
        let reset = Self { changes, clears_cursors };
        if reset.lines().is_empty() {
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
    ) -> Result<Changes> {
        cluster.wait_for_broker()?;
        let (names, mut changes) = (&plan.flow.names, Vec::new());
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
                    changes.extend((moves && is_repeated).then(|| Change::Move {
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
                changes.extend(cluster.has_topic(&topic)?.then_some(Change::Delete(topic)));
            }
        }
        let groups = vec![own_group, names.stream.clone(), names.cursor(&steps[0].label)];
        Ok(Changes::OnKafka { cluster, groups, changes })
    }

    /// A state directory is locked for as long as it is open.
    fn refuse_running(&self) -> Result<()> {
        let Changes::OnKafka { cluster, groups, .. } = &self.changes else { return Ok(()) };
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
        match &self.changes {
            Changes::OnKafka { cluster, changes, .. } => {
                changes.iter().try_for_each(|change| match change {
                    Change::Move { group, topic, place } => {
                        cluster.move_group(group, topic, *place)
                    }
                    Change::Delete(topic) => cluster.admin()?.delete(topic),
                })?
            }
            Changes::InDirectory(directory, states) => {
                states.iter().try_for_each(|name| directory.remove(name))?
            }
        }
        Ok(())
    }

    /// One line for each change.
    fn lines(&self) -> Vec<String> {
        let describe = |change: &Change| match change {
            Change::Move { group, topic, place } => {
                format!("move group {group} in topic {topic} to {place}")
            }
            Change::Delete(topic) => format!("delete topic {topic}"),
        };
        match &self.changes {
            Changes::OnKafka { changes, .. } => changes.iter().map(describe).collect(),
            Changes::InDirectory(_, states) => {
                states.iter().map(|name| format!("delete state {name}")).collect()
            }
        }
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

impl fmt::Display for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines().iter().try_for_each(|line| writeln!(f, "{line}"))?;
        if self.clears_cursors {
            writeln!(f, "and so forget where the source was, live and in every backfill")?;
        }
        Ok(())
    }
}
