//! What a run has shown, and whether that is a pass.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use super::faults::Kind;
use super::ledger::Audit;
use super::memory::Memory;

pub struct Report {
    /// Why the run was cut short.
    pub(super) breakdown: Option<String>,
    pub(super) catch_ups: CatchUps,
    pub(super) news: Audit,
    pub(super) sensors: Audit,
    /// With each app's name and recoveries.
    pub(super) apps: Vec<(String, Memory, Option<f64>)>,
    pub(super) fragile_topics: BTreeSet<String>,
}

/// For each kind that was asked for, how long the streams took after each fault of it.
pub type CatchUps = BTreeMap<Kind, Vec<Duration>>;

impl Report {
    pub fn failures(&self) -> Vec<String> {
        let Self { news, sensors, .. } = self;
        let mut failures = Vec::from_iter(self.breakdown.clone());
        let harm = [
            (news.lost, "articles are lost"),
            (news.repeated, "articles are repeated"),
            (news.wrong, "articles have the wrong key"),
            (news.extra, "articles were never published"),
            (sensors.lost, "readings are lost"),
            (sensors.wrong, "readings are logged wrongly"),
        ];
        let harm = harm.iter().filter(|(count, _)| *count > 0);
        failures.extend(harm.map(|(count, what)| format!("{count} {what}")));
        let fragile = self.fragile_topics.iter();
        failures.extend(fragile.map(|topic| format!("topic {topic} is not on every broker")));
        if self.breakdown.is_none() {
            let grown = self.apps.iter().filter(|(_, memory, _)| !memory.is_flat());
            failures.extend(grown.map(|(name, ..)| format!("the memory of {name} has grown")));
            let missed = self.catch_ups.iter().filter(|(_, times)| times.is_empty());
            failures
                .extend(missed.map(|(kind, _)| format!("the run was too short for a {kind:?}")));
        }
        failures
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        heading(f, "Fault", &["Count", "Catch-up, s", "At most, s"])?;
        for (kind, times) in &self.catch_ups {
            let mut times = times.clone();
            times.sort();
            let [median, most] = [times.get(times.len() / 2), times.last()]
                .map(|time| time.map_or("-".into(), |time| format!("{:.1}", time.as_secs_f64())));
            row(f, &format!("{kind:?}"), &[times.len().to_string(), median, most])?;
        }
        heading(f, "Stream", &["Due", "Lost", "Repeated", "Wrong", "Not due"])?;
        for (name, audit) in [("news", &self.news), ("sensors", &self.sensors)] {
            row(f, name, &[audit.due, audit.lost, audit.repeated, audit.wrong, audit.extra])?;
        }
        heading(f, "App", &["Early, MB", "Late, MB", "Peak, MB", "Recoveries"])?;
        for (name, memory, recoveries) in &self.apps {
            let [early, late, peak] = [memory.early, memory.late, memory.peak]
                .map(|bytes| format!("{:.1}", bytes as f64 / f64::from(1 << 20)));
            let recoveries = recoveries.map_or("-".into(), |count| count.to_string());
            row(f, name, &[early, late, peak, recoveries])?;
        }
        writeln!(f)?;
        match &self.failures()[..] {
            [] => writeln!(f, "Passed"),
            failures => failures.iter().try_for_each(|failure| writeln!(f, "FAILED: {failure}")),
        }
    }
}

fn heading(f: &mut fmt::Formatter<'_>, name: &str, cells: &[&str]) -> fmt::Result {
    writeln!(f)?;
    row(f, name, cells)
}

fn row(f: &mut fmt::Formatter<'_>, name: &str, cells: &[impl fmt::Display]) -> fmt::Result {
    write!(f, "{name:<20}")?;
    cells.iter().try_for_each(|cell| write!(f, "{cell:>13}"))?;
    writeln!(f)
}
