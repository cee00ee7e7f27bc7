//! `ferroflow register`, `deploy` and `destroy`, against a stand-in for the server.

mod connection;
mod deploy;
mod register;
pub mod stand_in;

use ferroflow_tests::Finished;

use crate::support::assert_mentions;

#[track_caller]
fn succeeds(finished: Finished) -> String {
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished.stdout
}

#[track_caller]
fn fails(finished: Finished, mentions: &[&str]) -> String {
    assert!(matches!(finished.code, Some(1 | 2)), "{finished:?}");
    assert_mentions(&finished.stderr, mentions);
    finished.stderr
}
