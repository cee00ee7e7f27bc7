//! Every metric. Labels come from the stream's definition or fixed sets, never from records.

mod spring;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};

use ferroflow_app::{Meters, Outcome, escape_label};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type Labels = Vec<(&'static str, String)>;

/// A step's counts, whichever of its threads and stages adds to them.
#[derive(Clone, Debug, Default)]
struct Totals {
    label: String,
    inputs: Counter,
    outputs: Counter,
    dead_letters: Counter,
}

#[derive(Clone, Debug, Default)]
pub struct Metrics {
    records: Family<Labels, Counter>,
    outputs: Family<Labels, Counter>,
    keys: Family<Labels, Gauge>,
    state_bytes: Family<Labels, Gauge>,
    restored: Family<Labels, Counter>,
    restore_remaining: Family<Labels, Gauge>,
    lag: Family<Labels, Gauge>,
    missed: Family<Labels, Counter>,
    /// The series that apps define.
    pub of_apps: Meters,
    pub recoveries: Counter,
    pub busy_seconds: Counter<f64, AtomicU64>,
    /// In the order of the stream.
    steps: Arc<Mutex<Vec<Totals>>>,
}

impl Metrics {
    /// `tags` are Data Flow's, and label every series.
    pub fn registry(
        &self,
        tags: &BTreeMap<String, String>,
        has_source: bool,
        has_sink: bool,
    ) -> Registry {
        let tag = |(name, value): (&String, &String)| {
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            (Cow::Owned(name), Cow::Owned(escape_label(value)))
        };
        let mut root = Registry::with_labels(tags.iter().map(tag));
        root.register_collector(Box::new(spring::Integration {
            metrics: self.clone(),
            has_source,
            has_sink,
        }));
        root.register_collector(Box::new(spring::Resources::new()));
        let registry = root.sub_registry_with_prefix("ferroflow");
        registry.register_collector(Box::new(self.of_apps.clone()));
        let Self {
            records,
            outputs,
            keys,
            state_bytes,
            restored,
            restore_remaining,
            lag,
            missed,
            recoveries,
            ..
        } = self.clone();
        registry.register("records", "Inputs of a step, by what became of them", records);
        registry.register("outputs", "Outputs of a step", outputs);
        registry.register("state_keys_in_memory", "Keys that a step holds in memory", keys);
        registry.register(
            "state_bytes",
            "Size of a step's state, in memory and on disk",
            state_bytes,
        );
        registry.register("restored_records", "Changelog records read back", restored);
        registry.register(
            "restore_remaining",
            "Changelog offsets still to read back",
            restore_remaining,
        );
        registry.register("lag", "Offsets not yet read in the partitions of this instance", lag);
        registry.register(
            "missed_records",
            "Offsets that retention deleted before they were read",
            missed,
        );
        registry.register(
            "recoveries",
            "Times that work began again from the last commit",
            recoveries,
        );
        root
    }

    pub fn step(&self, label: &str) -> StepMeter {
        let labels = vec![("step", escape_label(label))];
        let mut steps = self.steps.lock().unwrap_or_else(PoisonError::into_inner);
        let totals =
            steps.iter().find(|totals| totals.label == label).cloned().unwrap_or_else(|| {
                let outputs = self.outputs.get_or_create_owned(&labels);
                steps.push_mut(Totals { label: label.into(), outputs, ..Totals::default() }).clone()
            });
        let mut meter =
            StepMeter { records: self.records.clone(), totals, by_outcome: Vec::new(), labels };
        // A series that starts at 0 lets a rate or an alert see the first event.
        meter.counter(Some(Outcome::Sent));
        meter.counter(None);
        meter
    }

    pub fn state(&self, label: &str) -> StateMeter {
        let labels = vec![("step", escape_label(label))];
        let tier = |tier: &str| [labels.clone(), vec![("tier", tier.into())]].concat();
        StateMeter {
            keys: Share::of(&self.keys, &labels),
            memory_bytes: Share::of(&self.state_bytes, &tier("memory")),
            disk_bytes: Share::of(&self.state_bytes, &tier("disk")),
            restored: self.restored.get_or_create_owned(&labels),
            restore_remaining: Share::of(&self.restore_remaining, &labels),
        }
    }

    pub fn input(&self, topics: &str) -> InputMeter {
        let labels = vec![("topic", escape_label(topics))];
        InputMeter {
            lag: Share::of(&self.lag, &labels),
            missed: self.missed.get_or_create_owned(&labels),
        }
    }
}

pub struct StepMeter {
    labels: Labels,
    records: Family<Labels, Counter>,
    /// `None` is a dead letter.
    by_outcome: Vec<(Option<Outcome>, Counter)>,
    totals: Totals,
}

impl StepMeter {
    pub fn count_outputs(&self, count: usize) {
        self.totals.outputs.inc_by(count as u64);
    }

    pub fn count(&mut self, outcome: Outcome) {
        self.counter(Some(outcome)).inc();
        self.totals.inputs.inc();
    }

    pub fn count_dead_letter(&mut self) {
        self.counter(None).inc();
        self.totals.inputs.inc();
        self.totals.dead_letters.inc();
    }

    fn counter(&mut self, wanted: Option<Outcome>) -> &Counter {
        let known = self.by_outcome.iter().position(|(outcome, _)| *outcome == wanted);
        let index = known.unwrap_or_else(|| {
            let (outcome, reason) = match wanted {
                Some(Outcome::Sent) => ("sent", ""),
                Some(Outcome::Held) => ("held", ""),
                Some(Outcome::Filtered(reason)) => ("filtered", reason),
                None => ("dead_lettered", ""),
            };
            let own = vec![("outcome", outcome.into()), ("reason", reason.into())];
            let counter = self.records.get_or_create_owned(&[self.labels.clone(), own].concat());
            self.by_outcome.push((wanted, counter));
            self.by_outcome.len() - 1
        });
        &self.by_outcome[index].1
    }
}

pub struct InputMeter {
    pub lag: Share,
    pub missed: Counter,
}

pub struct StateMeter {
    pub keys: Share,
    pub memory_bytes: Share,
    pub disk_bytes: Share,
    pub restored: Counter,
    pub restore_remaining: Share,
}

/// One thread's part of a gauge.
pub struct Share {
    gauge: Gauge,
    own: i64,
}

impl Share {
    fn of(family: &Family<Labels, Gauge>, labels: &Labels) -> Self {
        Self { gauge: family.get_or_create_owned(labels), own: 0 }
    }

    pub fn set(&mut self, value: i64) {
        self.gauge.inc_by(value - std::mem::replace(&mut self.own, value));
    }
}
