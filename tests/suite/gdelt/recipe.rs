//! The news stream with what follows it: the docs' recipe for counts, and a reset.

use std::collections::BTreeMap;

use ferroflow_tests::gdelt::{BATCH, Gdelt, HOUR, Newsroom, format_time};
use ferroflow_tests::{Kafka, ferroflow, repository, unique};
use serde_json::{Value, json};

use super::{batch_ago, source};

#[test]
fn the_recipe_counts_articles_by_country_and_hour() {
    let (mut newsroom, first) = (Newsroom::new(1), batch_ago(60));
    let sizes = [40, 0, 700, 90, 10, 10, 10].into_iter().cycle();
    let batches =
        (0..56).zip(sizes).flat_map(|(number, size)| newsroom.batch(first + number * BATCH, size));
    let articles = Vec::from_iter(batches);
    let feed = Gdelt::serve(articles.clone());
    let page = std::fs::read_to_string(repository("docs/window-count.md")).unwrap();
    let stream =
        page.split_once("## Recipe").unwrap().1.split('"').nth(1).unwrap().replace("\\\n", "");
    let backfill = format!(
        "--start={} --end={}",
        format_time(first, "%FT%TZ"),
        format_time(batch_ago(-8), "%FT%TZ")
    );
    let stream = stream.replace("gdelt --query='climate change'", &source(&feed, &backfill));

    let finished = ferroflow(&["run", &stream, "--trigger=once"], "");
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    let mut expected = BTreeMap::<_, usize>::new();
    for article in &articles {
        *expected.entry((article.batch / HOUR * HOUR, &article.country)).or_default() += 1;
    }
    let results = Vec::from_iter(
        finished.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    assert_eq!(results.len(), expected.len());
    for ((hour, country), count) in expected {
        let [start, end] = [hour, hour + HOUR].map(|time| format_time(time, "%FT%TZ"));
        assert!(
            results.contains(&json!({"key": country, "start": start, "end": end, "count": count}))
        );
    }
}

#[test]
fn a_reset_keeps_the_cursor_unless_the_source_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let feed = Gdelt::serve(Newsroom::new(1).batch(batch_ago(3), 5));
    let stream = format!("{} = {} | splitter | dedup", unique("news"), source(&feed, ""));
    for home in [format!("--state-dir={}", folder.path().display()), Kafka::shared().argument()] {
        let poll =
            || ferroflow(&["run", &stream, "--trigger=once", &home], "").stdout.lines().count();
        let reset = |label| {
            assert_eq!(
                ferroflow(&["reset", &stream, "--from", label, "--yes", &home], "").code,
                Some(0)
            )
        };
        assert_eq!(poll(), 5);
        reset("splitter");
        assert_eq!(poll(), 0);
        reset("gdelt");
        assert_eq!(poll(), 5);
    }
}
