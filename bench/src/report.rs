//! The benchmark's tables, in Markdown.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub struct Report {
    /// Each table's heading row, and its rows.
    tables: Vec<(&'static str, Vec<String>)>,
    misses: usize,
}

impl Report {
    /// Adds a row, which also shows on standard error as the run's progress.
    pub fn row(&mut self, heading: &'static str, row: String) {
        eprintln!("{row}");
        match self.tables.iter_mut().find(|(own, _)| *own == heading) {
            Some((_, rows)) => rows.push(row),
            None => self.tables.push((heading, vec![row])),
        }
    }

    pub fn judge(&mut self, what: &str, measured: f64, target: Target, unit: &str) {
        let (is_met, bound) = match target {
            Target::AtLeast(bound) => (measured >= bound, format!("at least {bound}")),
            Target::AtMost(bound) => (measured <= bound, format!("at most {bound}")),
        };
        self.misses += usize::from(!is_met);
        let (verdict, decimals) =
            (if is_met { "met" } else { "**missed**" }, if measured < 3.0 { 2 } else { 1 });
        self.row(
            "What | Measured | Target | Verdict",
            format!("{what} | {measured:.decimals$}{unit} | {bound}{unit} | {verdict}"),
        );
    }

    pub fn has_miss(&self) -> bool {
        self.misses > 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (heading, rows) in &self.tables {
            writeln!(f, "\n| {heading} |\n|{}", "---|".repeat(heading.split('|').count()))?;
            rows.iter().try_for_each(|row| writeln!(f, "| {row} |"))?;
        }
        Ok(())
    }
}

/// Repeated measurements of one thing.
pub struct Sample(Vec<f64>);

impl Sample {
    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[self.0.len() * percent / 100]
    }
}

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

/// The median, then the least and the greatest.
impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = f.precision().unwrap_or(usize::from(self.median() < 10.0));
        write!(
            f,
            "{:.decimals$} ({:.decimals$}–{:.decimals$})",
            self.median(),
            self.0[0],
            self.0[self.0.len() - 1]
        )
    }
}

pub fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
