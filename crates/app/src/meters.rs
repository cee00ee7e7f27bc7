use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
pub use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
pub use prometheus_client::metrics::gauge::Gauge;

type Labels = Vec<(&'static str, String)>;
/// Each metric by its name and its help text.
type Families<M> = Arc<Mutex<BTreeMap<[&'static str; 2], Family<Labels, M>>>>;

/// Where an app gets series of its own. They are named `ferroflow_<name>`, and labelled with the
/// app's step. Whoever asks for the same name and labels gets the same series.
#[derive(Clone, Debug, Default)]
pub struct Meters {
    step: Option<String>,
    counters: Families<Counter>,
    gauges: Families<Gauge>,
}

impl Meters {
    pub fn of_step(&self, label: &str) -> Self {
        Self { step: Some(label.into()), ..self.clone() }
    }

    /// Take `labels` from options or a fixed set, never from records.
    pub fn counter(
        &self,
        name: &'static str,
        help: &'static str,
        labels: &[(&'static str, &str)],
    ) -> Counter {
        self.series(&self.counters, [name, help], labels)
    }

    pub fn gauge(
        &self,
        name: &'static str,
        help: &'static str,
        labels: &[(&'static str, &str)],
    ) -> Gauge {
        self.series(&self.gauges, [name, help], labels)
    }

    fn series<M: Clone + Default>(
        &self,
        families: &Families<M>,
        metric: [&'static str; 2],
        labels: &[(&'static str, &str)],
    ) -> M {
        let labels = self.step.iter().map(|step| ("step", &**step)).chain(labels.iter().copied());
        let labels = labels.map(|(name, value)| (name, escape_label(value))).collect();
        let mut families = families.lock().unwrap_or_else(PoisonError::into_inner);
        families.entry(metric).or_default().get_or_create_owned(&labels)
    }
}

/// The Prometheus client writes a label's value as it is.
pub fn escape_label(value: &str) -> String {
    value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

impl Collector for Meters {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        encode(&self.counters, &mut out)?;
        encode(&self.gauges, &mut out)
    }
}

fn encode<M>(families: &Families<M>, out: &mut DescriptorEncoder<'_>) -> fmt::Result
where
    Family<Labels, M>: EncodeMetric,
{
    let families = families.lock().unwrap_or_else(PoisonError::into_inner);
    families.iter().try_for_each(|([name, help], family)| {
        family.encode(out.encode_descriptor(name, help, None, family.metric_type())?)
    })
}
