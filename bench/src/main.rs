//! The benchmark. `docs/performance.md` gives its method.

mod contender;
mod jobs;
mod output;
mod piped;
mod report;
mod scripts;
mod state;
mod steady;
mod throughput;
mod warm_up;
mod workload;

use std::process::ExitCode;

use clap::Parser;
use ferroflow_tests::Kafka;
use report::Report;
use warm_up::Scale;

#[derive(Parser)]
struct Options {
    /// Fewer records, and only the jobs, `steady` and `jq`.
    #[arg(long)]
    quick: bool,
    /// Exits with 1 if a target is missed.
    #[arg(long)]
    check: bool,
    /// Leaves out the rivals of each job, for profiling.
    #[arg(long, conflicts_with = "check")]
    alone: bool,
    /// Runs only the parts of these names.
    parts: Vec<String>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let is_wanted =
        |name: &str| options.parts.is_empty() || options.parts.iter().any(|part| name == part);
    let (kafka, mut report) = (Kafka::private("bench", &[]), Report::default());
    let scale = if options.quick { Scale::QUICK } else { Scale::FULL };
    let variations = if options.quick { Vec::new() } else { jobs::variations() };
    for mut job in [jobs::with_targets(), variations].concat() {
        job.rivals.retain(|_| !options.alone);
        if is_wanted(&job.name) {
            throughput::compare(&kafka, &job, scale, &mut report);
        }
    }
    if is_wanted("steady") {
        steady::compare(&kafka, scale, options.alone, &mut report);
    }
    if is_wanted("jq") {
        piped::against_jq(200_000, &mut report);
    }
    if !options.quick && is_wanted("survey") {
        piped::survey(2 * scale.records, &mut report);
    }
    if !options.quick && is_wanted("python") {
        scripts::compare(&mut report);
    }
    if !options.quick && is_wanted("state-memory") {
        state::memory(&mut report);
    }
    if !options.quick && is_wanted("state-restore") {
        state::restore(&kafka, &mut report);
    }
    print!("{report}");
    ExitCode::from(u8::from(options.check && report.has_miss()))
}
