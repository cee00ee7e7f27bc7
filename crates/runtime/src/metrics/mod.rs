//! Every metric. Labels come from the stream's definition or fixed sets, never from records.

mod spring;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};

use ferroflow_app::{Meters, Outcome, escape_label};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// A step's counts, whichever of its threads and stages adds to them.
#[derive(Clone, Debug, Default)]
struct Totals {
    label: String,
    inputs: Counter,
    outputs: Counter,
    dead_letters: Counter,
}

#[derive(Clone, Debug)]
pub struct Metrics {
    /// The series named `ferroflow_*`, the apps' own included.
    pub meters: Meters,
    pub recoveries: Counter,
    pub busy_seconds: Counter<f64, AtomicU64>,
    /// In the order of the stream.
    steps: Arc<Mutex<Vec<Totals>>>,
}

impl Default for Metrics {
    fn default() -> Self {
        let meters = Meters::default();
        let recoveries =
            meters.counter("recoveries", "Times that work began again from the last commit", &[]);
        Self { meters, recoveries, busy_seconds: Counter::default(), steps: Arc::default() }
    }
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
        root.sub_registry_with_prefix("ferroflow")
            .register_collector(Box::new(self.meters.clone()));
        root
    }

    pub fn step(&self, label: &str) -> StepMeter {
        let meters = self.meters.of_step(label);
        let mut steps = self.steps.lock().unwrap_or_else(PoisonError::into_inner);
        let totals =
            steps.iter().find(|totals| totals.label == label).cloned().unwrap_or_else(|| {
                let outputs = meters.counter("outputs", "Outputs of a step", &[]);
                steps.push_mut(Totals { label: label.into(), outputs, ..Totals::default() }).clone()
            });
        let mut meter = StepMeter { meters, totals, by_outcome: Vec::new() };
        // A series that starts at 0 lets a rate or an alert see the first event.
        meter.counter(Some(Outcome::Sent));
        meter.counter(None);
        meter
    }

    pub fn state(&self, label: &str) -> StateMeter {
        let meters = self.meters.of_step(label);
        let bytes = |tier| {
            meters.gauge(
                "state_bytes",
                "Size of a step's state, in memory and on disk",
                &[("tier", tier)],
            )
        };
        StateMeter {
            keys: meters
                .gauge("state_keys_in_memory", "Keys that a step holds in memory", &[])
                .into(),
            memory_bytes: bytes("memory").into(),
            disk_bytes: bytes("disk").into(),
            restored: meters.counter("restored_records", "Changelog records read back", &[]),
            restore_remaining: meters
                .gauge("restore_remaining", "Changelog offsets still to read back", &[])
                .into(),
        }
    }

    pub fn input(&self, topics: &str) -> InputMeter {
        let (meters, labels) = (&self.meters, &[("topic", topics)]);
        InputMeter {
            lag: meters
                .gauge("lag", "Offsets not yet read in the partitions of this instance", labels)
                .into(),
            missed: meters.counter(
                "missed_records",
                "Offsets that retention deleted before they were read",
                labels,
            ),
        }
    }
}

pub struct StepMeter {
    meters: Meters,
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
            let labels = [("outcome", outcome), ("reason", reason)];
            let counter =
                self.meters.counter("records", "Inputs of a step, by what became of them", &labels);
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

impl From<Gauge> for Share {
    fn from(gauge: Gauge) -> Self {
        Self { gauge, own: 0 }
    }
}

impl Share {
    pub fn set(&mut self, value: i64) {
        self.gauge.inc_by(value - std::mem::replace(&mut self.own, value));
    }
}
