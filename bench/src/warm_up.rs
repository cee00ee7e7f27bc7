//! A JVM is timed only once it has done compiling. That can take over a million records.

use std::time::Duration;

use crate::contender::Started;

const LEAST_ROUNDS: usize = 2;
/// Of a round's CPU time. Some compiling never ends.
const RESTING_SHARE: f64 = 0.05;

/// How much work each measurement has.
#[derive(Clone, Copy)]
pub struct Scale {
    /// In a round.
    pub records: usize,
    /// Of the steady load, in records and so in milliseconds.
    pub period: usize,
    pub most_warm_ups: usize,
}

impl Scale {
    pub const FULL: Self = Self { records: 100_000, period: 4000, most_warm_ups: 30 };
    pub const QUICK: Self = Self { records: 20_000, period: 1000, most_warm_ups: LEAST_ROUNDS };
}

/// Runs numbered rounds until the compilers rest, and returns how many that took.
pub fn warm_up(started: &Started, scale: Scale, mut run_round: impl FnMut(usize)) -> usize {
    let times = || (compile_time(started), started.cpu_time());
    let mut rounds = 0;
    loop {
        let before = times();
        run_round(rounds);
        rounds += 1;
        let after = times();
        let share = after.0.saturating_sub(before.0).div_duration_f64(after.1 - before.1);
        if rounds >= LEAST_ROUNDS && (share < RESTING_SHARE || rounds >= scale.most_warm_ups) {
            if share > 0.0 {
                eprintln!("compiling took {:.0}% of warm-up round {rounds}", 100.0 * share);
            }
            return rounds;
        }
    }
}

/// Linux cuts the names of HotSpot's `C1 CompilerThread0` and `C2 CompilerThread0` short.
fn compile_time(started: &Started) -> Duration {
    started.processes().map(|process| process.cpu_time_of("CompilerThre")).sum()
}
