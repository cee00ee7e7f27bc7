//! Runs dedup under faults in both emit modes at once, and fails if a key is lost or repeated.

use std::process::ExitCode;

use clap::Parser;
use ferroflow_tests::chaos::Scenario;

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    scenario: Scenario,
}

fn main() -> ExitCode {
    let scenario = &Cli::parse().scenario;
    let verdicts = std::thread::scope(|scope| {
        ["first", "close"]
            .map(|emit| (emit, scope.spawn(move || scenario.run(emit))))
            .map(|(emit, run)| (emit, run.join().unwrap()))
    });
    verdicts.iter().for_each(|(emit, verdict)| println!("emit={emit}: {verdict}"));
    ExitCode::from(u8::from(
        verdicts.iter().any(|(_, verdict)| verdict.lost + verdict.duplicated > 0),
    ))
}
