//! `--start` and `--end`, and batches that do not fit a page.

use std::collections::BTreeSet;

use ferroflow_tests::gdelt::{Article, BATCH, DAY, Gdelt, Newsroom};
use ferroflow_tests::{Finished, Process, eventually, ferroflow, sorted};

use super::{emitted, source, urls};
use crate::support::assert_mentions;

/// 2026-01-21.
const START: i64 = 1_768_953_600_000;

fn backfill(feed: &Gdelt, end: &str) -> Finished {
    let finished =
        ferroflow(&["run", &source(feed, &format!("--start='21 Jan 2026' --end='{end}'"))], "");
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished
}

fn steady(batches: std::ops::Range<i64>) -> Vec<Article> {
    let mut newsroom = Newsroom::new(1);
    batches.flat_map(|number| newsroom.batch(START + number * BATCH, 30)).collect()
}

#[test]
fn the_start_is_inclusive_the_end_exclusive_and_the_order_by_date() {
    let articles = steady(-8..200);
    let finished = backfill(&Gdelt::serve(articles.clone()), "2026-01-22 06:00");
    let wanted = articles[8 * 30..(8 + 96 + 24) * 30].iter().map(|article| article.url.clone());
    assert!(emitted(finished.stdout.lines()).into_iter().eq(wanted));
    assert_mentions(
        &finished.stderr,
        &["100%, 3600 articles", "empty three times: none. Gaps: none"],
    );
}

#[test]
fn a_window_is_empty_only_after_three_tries_and_is_then_listed() {
    let mut newsroom = Newsroom::new(1);
    let articles =
        [newsroom.batch(START + DAY / 2, 3), newsroom.batch(START + 7 * DAY / 2, 3)].concat();
    let feed = Gdelt::serve(articles.clone());
    feed.index().script.extend([(200, "{}".into()), (200, "{}".into())]);
    let finished = backfill(&feed, "2026-01-25");
    assert_eq!(sorted(emitted(finished.stdout.lines())), urls(&articles));
    assert_eq!(feed.index().requests.len(), 3 + 3 + 3 + 1);
    assert_mentions(&finished.stderr, &["three times: 2026-01-22T00:00Z to 2026-01-24T00:00Z."]);
}

#[test]
fn a_single_run_gives_up_where_it_has_seen_articles_and_gets_only_empty_replies() {
    let articles = steady(0..20);
    let feed = Gdelt::serve(articles.clone());
    let page = Vec::from_iter(articles[..250].iter().map(|article| &*article.json)).join(",");
    let replies = [vec![format!(r#"{{"articles":[{page}]}}"#)], vec!["{}".into(); 25]].concat();
    feed.index().script.extend(replies.into_iter().map(|reply| (200, reply)));
    let stream = source(&feed, "--start=2026-01-21 --end=2026-01-22");
    let finished = ferroflow(&["run", &stream, "--trigger=once"], "");
    assert_eq!((finished.code, feed.index().requests.len()), (Some(1), 1 + 20));
    assert_mentions(&finished.stderr, &["gave up after 20", "empty"]);
    assert_eq!(emitted(finished.stdout.lines()).len(), 250);
}

#[test]
fn a_batch_over_a_page_is_had_whole_or_is_a_gap() {
    for (mixed, alike, keeps_batch_order, is_whole) in [
        (0, 250, false, true),
        (0, 498, false, true),
        (0, 300, true, false),
        (300, 0, true, true),
        (700, 0, false, true),
        (700, 700, false, false),
    ] {
        let mut newsroom = Newsroom::new(3);
        let (flood, busy) =
            (newsroom.flood(START + BATCH, alike), newsroom.batch(START + BATCH, mixed));
        let others =
            [newsroom.batch(START, 100), busy, newsroom.batch(START + 2 * BATCH, 249)].concat();
        let feed = Gdelt::serve([&others[..], &flood].concat());
        feed.index().keeps_batch_order = keeps_batch_order;
        let finished = backfill(&feed, "2026-01-22");

        let got = sorted(emitted(finished.stdout.lines()));
        let distinct = BTreeSet::from_iter(&got);
        assert_eq!(distinct.len(), got.len());
        assert!(others.iter().all(|article| distinct.contains(&article.url)));
        assert_eq!(got.len() == others.len() + alike, is_whole, "{mixed} and {alike}");
        let gaps = if is_whole { "none" } else { "2026-01-21T00:15Z to 2026-01-21T00:30Z" };
        assert_mentions(&finished.stderr, &[&format!("Gaps: {gaps}")]);
    }
}

#[test]
fn an_interrupted_backfill_resumes() {
    let (articles, folder) = (steady(0..192), tempfile::tempdir().unwrap());
    let feed = Gdelt::serve(articles.clone());
    let stream = source(&feed, "--start=2026-01-21 --end=2026-01-23");
    let state = format!("--state-dir={}", folder.path().display());
    let slow = Process::start("ferroflow", &["run", &stream.replace("=1ms", "=1h"), &state]);
    eventually("the first page is out", || slow.stdout().ends_with('\n'));
    let first = slow.stop().stdout;
    let [rest, nothing] = [(); 2].map(|()| ferroflow(&["run", &stream, &state], "").stdout);
    assert_eq!((emitted(first.lines()).len(), &*nothing), (250, ""));
    assert_eq!(sorted(emitted(first.lines().chain(rest.lines()))), urls(&articles));
}
