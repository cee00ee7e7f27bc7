//! Runs the keyed apps under faults, all at once, and fails if a record is lost or repeated.

use std::process::ExitCode;

use clap::Parser;
use ferroflow_tests::chaos::{Scenario, Subject};

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    scenario: Scenario,
    #[arg(default_values = ["dedup-first", "dedup-close", "window-count"])]
    subjects: Vec<Subject>,
}

fn main() -> ExitCode {
    let Cli { scenario, subjects } = &Cli::parse();
    let is_exact = |subject: Subject| {
        let verdict = scenario.run(subject);
        println!("{subject:?}: {verdict}");
        verdict.lost + verdict.duplicated == 0
    };
    let failures = std::thread::scope(|scope| {
        let runs =
            Vec::from_iter(subjects.iter().map(|subject| scope.spawn(|| is_exact(*subject))));
        runs.into_iter().map(|run| run.join().unwrap()).filter(|is_exact| !is_exact).count()
    });
    ExitCode::from(u8::from(failures > 0))
}
