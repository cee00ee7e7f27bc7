//! The short version of `scripts/chaos`.

use ferroflow_tests::chaos::{Scenario, Subject, Verdict};

fn run(subject: Subject, delivery: &str, seed: u64) -> Verdict {
    let verdict =
        Scenario { seed, records: 50_000, faults: 6, delivery: delivery.into() }.run(subject);
    println!("{subject:?},  {delivery}: {verdict}");
    verdict
}

#[test]
fn emit_first_is_exactly_once() {
    let verdict = run(Subject::DedupFirst, "exactly-once", 1);
    assert_eq!((verdict.lost, verdict.duplicated), (0, 0));
}

#[test]
fn emit_close_is_exactly_once() {
    let verdict = run(Subject::DedupClose, "exactly-once", 1);
    assert_eq!((verdict.lost, verdict.duplicated), (0, 0));
}

#[test]
fn every_window_count_is_exact() {
    let verdict = run(Subject::WindowCount, "exactly-once", 1);
    assert_eq!((verdict.lost, verdict.duplicated), (0, 0));
}

#[test]
fn without_transactions_the_check_finds_repeats_and_still_no_loss() {
    // All faults of a short run can fall just after a commit.
    let has_repeats = (1..=3).any(|seed| {
        let verdict = run(Subject::DedupFirst, "at-least-once", seed);
        assert_eq!(verdict.lost, 0);
        verdict.duplicated > 0
    });
    assert!(has_repeats);
}
