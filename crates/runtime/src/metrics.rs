//! Every metric. Labels come from the stream's definition or fixed sets, never from records.

use std::borrow::Cow;

use ferroflow_app::Outcome;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type Labels = Vec<(&'static str, String)>;

#[derive(Clone, Default)]
pub struct Metrics {
    records: Family<Labels, Counter>,
    outputs: Family<Labels, Counter>,
    keys: Family<Labels, Gauge>,
    state_bytes: Family<Labels, Gauge>,
    restored: Family<Labels, Counter>,
    restore_remaining: Family<Labels, Gauge>,
    lag: Family<Labels, Gauge>,
    pub recoveries: Counter,
}

impl Metrics {
    /// `tags` are Data Flow's, and label every series.
    pub fn registry(&self, tags: &[(String, String)]) -> Registry {
        let tag = |(name, value): &(String, String)| {
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            (Cow::Owned(name), Cow::Owned(escaped(value)))
        };
        let mut root = Registry::with_labels(tags.iter().map(tag));
        let registry = root.sub_registry_with_prefix("ferroflow");
        let Self {
            records,
            outputs,
            keys,
            state_bytes,
            restored,
            restore_remaining,
            lag,
            recoveries,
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
            "recoveries",
            "Times that work began again from the last commit",
            recoveries,
        );
        root
    }

    pub fn step(&self, label: &str) -> StepMeter {
        let labels = vec![("step", escaped(label))];
        let mut meter = StepMeter {
            records: self.records.clone(),
            outputs: self.outputs.get_or_create_owned(&labels),
            by_outcome: Vec::new(),
            labels,
        };
        // A series that starts at 0 lets a rate or an alert see the first event.
        meter.counter(("sent", ""));
        meter.counter(("dead_lettered", ""));
        meter
    }

    pub fn state(&self, label: &str) -> StateMeter {
        let labels = vec![("step", escaped(label))];
        let tier = |tier: &str| [labels.clone(), vec![("tier", tier.into())]].concat();
        StateMeter {
            keys: self.keys.get_or_create_owned(&labels),
            memory_bytes: self.state_bytes.get_or_create_owned(&tier("memory")),
            disk_bytes: self.state_bytes.get_or_create_owned(&tier("disk")),
            restored: self.restored.get_or_create_owned(&labels),
            restore_remaining: self.restore_remaining.get_or_create_owned(&labels),
        }
    }

    pub fn lag(&self, topics: &[String]) -> Gauge {
        self.lag.get_or_create_owned(&vec![("topic", topics.join(","))])
    }
}

fn escaped(label_value: &str) -> String {
    label_value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

/// An outcome's name, and its reason.
type OutcomeLabels = (&'static str, &'static str);

pub struct StepMeter {
    labels: Labels,
    records: Family<Labels, Counter>,
    by_outcome: Vec<(OutcomeLabels, Counter)>,
    pub outputs: Counter,
}

impl StepMeter {
    pub fn count(&mut self, outcome: Outcome) {
        let labels = match outcome {
            Outcome::Sent => ("sent", ""),
            Outcome::Held => ("held", ""),
            Outcome::Filtered(reason) => ("filtered", reason),
        };
        self.counter(labels).inc();
    }

    pub fn count_dead_letter(&mut self) {
        self.counter(("dead_lettered", "")).inc();
    }

    fn counter(&mut self, wanted @ (outcome, reason): OutcomeLabels) -> &Counter {
        let index =
            self.by_outcome.iter().position(|(labels, _)| *labels == wanted).unwrap_or_else(|| {
                let labels = [
                    self.labels.clone(),
                    vec![("outcome", outcome.into()), ("reason", reason.into())],
                ];
                self.by_outcome.push((wanted, self.records.get_or_create_owned(&labels.concat())));
                self.by_outcome.len() - 1
            });
        &self.by_outcome[index].1
    }
}

#[derive(Clone)]
pub struct StateMeter {
    pub keys: Gauge,
    pub memory_bytes: Gauge,
    pub disk_bytes: Gauge,
    pub restored: Counter,
    pub restore_remaining: Gauge,
}
