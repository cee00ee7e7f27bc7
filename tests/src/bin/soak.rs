//! Runs both JSON reference streams under faults, and fails unless they come through unharmed.

use std::process::ExitCode;

use clap::Parser;
use ferroflow_tests::soak::Soak;

fn main() -> ExitCode {
    let report = Soak::parse().run();
    print!("{report}");
    ExitCode::from(u8::from(!report.failures().is_empty()))
}
