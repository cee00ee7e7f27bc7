//! The series that Data Flow's dashboards query, derived from the engine's own at each scrape.

use std::fmt;
use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;
use rustix::time::{ClockId, clock_gettime};

use super::Metrics;

type Series<'a> = (&'a [(&'a str, &'a str)], f64);

/// What Micrometer would report for a stream's ends.
#[derive(Debug)]
pub struct Integration {
    pub metrics: Metrics,
    pub has_source: bool,
    pub has_sink: bool,
}

impl Collector for Integration {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        let steps = self.metrics.steps.lock().unwrap_or_else(PoisonError::into_inner);
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return Ok(()) };
        let (inputs, outputs) = (first.inputs.get() as f64, last.outputs.get() as f64);
        let errors: f64 = steps.iter().map(|step| step.dead_letters.get() as f64).sum();
        let busy = self.metrics.busy_seconds.get();

        let ends = [
            (!self.has_source, "input", inputs, busy),
            (!self.has_sink, "output", outputs, if self.has_source { busy } else { 0.0 }),
        ];
        let mut rows = Vec::from_iter(
            ends.iter()
                .filter(|end| end.0)
                .map(|&(_, name, count, seconds)| ("channel", name, count, seconds)),
        );
        let channels = rows.len() as f64;
        rows.extend([("channel", "errorChannel", errors, 0.0), ("handler", "chain", inputs, busy)]);
        let labels = Vec::from_iter(
            rows.iter()
                .map(|&(kind, name, ..)| [("type", kind), ("name", name), ("result", "success")]),
        );
        let series = |value: fn(&(&str, &str, f64, f64)) -> f64| {
            Vec::from_iter(labels.iter().zip(&rows).map(|(labels, row)| (&labels[..], value(row))))
        };
        write(
            &mut out,
            "spring_integration_send_seconds_count",
            "Messages through a channel",
            &series(|row| row.2),
        )?;
        write(
            &mut out,
            "spring_integration_send_seconds_sum",
            "Seconds spent on them",
            &series(|row| row.3),
        )?;
        if self.has_source {
            let labels = [("type", "source"), ("name", "source"), ("result", "success")];
            write(
                &mut out,
                "spring_integration_receive_total",
                "Messages from the source",
                &[(&labels, inputs)],
            )?;
        }
        write(&mut out, "spring_integration_channels", "Bindings", &[(&[], channels)])?;
        write(&mut out, "spring_integration_handlers", "Steps", &[(&[], steps.len() as f64)])?;
        write(
            &mut out,
            "spring_integration_sources",
            "Sources",
            &[(&[], f64::from(self.has_source))],
        )
    }
}

/// CPU, memory, threads and files. All but the process's CPU come from `/proc`.
#[derive(Debug)]
pub struct Resources {
    /// The last scrape: when, this process's CPU seconds, and the machine's busy and total ticks.
    last: Mutex<(Instant, f64, [f64; 2])>,
}

impl Resources {
    pub fn new() -> Self {
        Self { last: Mutex::new((Instant::now(), 0.0, [0.0; 2])) }
    }
}

impl Collector for Resources {
    fn encode(&self, mut out: DescriptorEncoder<'_>) -> fmt::Result {
        let cpu = clock_gettime(ClockId::ProcessCPUTime);
        let now @ (_, seconds, [busy, total]) = (
            Instant::now(),
            cpu.tv_sec as f64 + cpu.tv_nsec as f64 / 1e9,
            machine_ticks().unwrap_or_default(),
        );
        let (then, old_seconds, [old_busy, old_total]) =
            std::mem::replace(&mut *self.last.lock().unwrap_or_else(PoisonError::into_inner), now);
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
        let entries = |folder| fs::read_dir(folder).ok().map(|entries| entries.count() as f64);
        let pages = fs::read_to_string("/proc/self/statm")
            .ok()
            .and_then(|text| text.split(' ').nth(1)?.parse::<f64>().ok());
        let resident = pages.map(|pages| pages * rustix::param::page_size() as f64);

        let none: &[(&str, &str)] = &[];
        for (name, help, labels, value) in [
            ("process_cpu_seconds_total", "CPU time", none, Some(seconds)),
            (
                "process_cpu_usage",
                "Share of its cores since the last scrape",
                none,
                Some((seconds - old_seconds) / then.elapsed().as_secs_f64() / cores),
            ),
            (
                "system_cpu_usage",
                "The machine's busy share since the last scrape",
                none,
                Some((busy - old_busy) / (total - old_total).max(1.0)),
            ),
            ("process_resident_memory_bytes", "Resident memory", none, resident),
            ("process_files_open_files", "Open files", none, entries("/proc/self/fd")),
            // There is no JVM, but the memory and thread panels know no other names.
            (
                "jvm_memory_used_bytes",
                "Resident memory",
                &[("area", "nonheap"), ("id", "resident")],
                resident,
            ),
            ("jvm_threads_live_threads", "Threads", none, entries("/proc/self/task")),
        ] {
            value.map_or(Ok(()), |value| write(&mut out, name, help, &[(labels, value)]))?;
        }
        Ok(())
    }
}

fn machine_ticks() -> Option<[f64; 2]> {
    let stat = fs::read_to_string("/proc/stat").ok()?;
    let ticks = Vec::from_iter(
        stat.lines()
            .next()?
            .split_whitespace()
            .filter_map(|field| field.parse::<f64>().ok())
            .take(8),
    );
    let (total, idle) = (ticks.iter().sum::<f64>(), ticks.get(3..5)?.iter().sum::<f64>());
    Some([total - idle, total])
}

/// Untyped, since these names are fixed and do not follow the rules for counters.
fn write(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: &[Series<'_>],
) -> fmt::Result {
    let mut metric = out.encode_descriptor(name, help, None, MetricType::Unknown)?;
    series.iter().try_for_each(|(labels, value)| match labels {
        [] => metric.encode_gauge(value),
        _ => metric.encode_family(labels)?.encode_gauge(value),
    })
}
