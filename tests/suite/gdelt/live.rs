//! Following the news, with no broker.

use std::process::Command;
use std::time::Duration;

use ferroflow_tests::gdelt::{Gdelt, Newsroom, REFUSALS, Search, format_time};
use ferroflow_tests::helm::dsl_quoted;
use ferroflow_tests::{Process, binary, eventually, ferroflow, sorted};

use super::{batch_ago, emitted, source, urls};
use crate::support::assert_mentions;

#[test]
fn refusals_are_retried_ever_more_slowly_and_counted() {
    let articles = Newsroom::new(1).batch(batch_ago(3), 20);
    let feed = Gdelt::serve(articles.clone());
    let odd = [(200, r#"{"articles": [ { "url": "cut"#.into()), (200, "[".repeat(9 << 20))];
    feed.index()
        .script
        .extend(odd.into_iter().chain(REFUSALS.map(|(status, text)| (status, text.into()))));
    let run = Process::start(
        "ferroflow",
        &["run", &source(&feed, "").replace("=1ms", "=10ms"), "--port=0"],
    );
    eventually("the source has polled again", || feed.index().requests.len() > 11);
    for (series, count) in [
        ("rate_limit", 2),
        ("unreadable", 4),
        ("\"status\"", 1),
        ("empty_replies", 1),
        ("articles_total", 20),
    ] {
        assert_eq!(run.metric(&["ferroflow_gdelt", series]), f64::from(count), "{series}");
    }
    assert_eq!(run.metric(&["newest_article_timestamp"]), articles[0].batch as f64 / 1000.0);
    assert!(run.metric(&["last_success_timestamp"]) > batch_ago(1) as f64 / 1000.0);

    let finished = run.stop();
    assert_eq!(sorted(emitted(finished.stdout.lines())), urls(&articles));
    assert_mentions(&finished.stderr, &["larger than 8 MB", "an HTML page", "status 503"]);
    let requests = &feed.index().requests;
    assert_mentions(&requests[0].user_agent, &["ferroflow-gdelt-source/"]);
    for (pair, intervals) in requests.windows(2).zip([1, 2, 4, 8, 16, 32, 32, 2, 2]) {
        assert!(pair[1].at - pair[0].at >= Duration::from_millis(10 * intervals));
    }
}

#[test]
fn one_poll_catches_up_through_empty_replies_and_a_proxys_words() {
    let mut newsroom = Newsroom::new(1);
    let older = (1..200).flat_map(|ago| newsroom.batch(batch_ago(20 * ago), 5)).collect();
    let articles = [older, newsroom.batch(batch_ago(1), 240)].concat();
    let feed = Gdelt::serve(articles.clone());
    let start = format!("--start={}", format_time(batch_ago(4100), "%F"));
    let run = Process::start(
        "ferroflow",
        &["run", &source(&feed, &start).replace("=1ms", "=5ms"), "--trigger=once"],
    );
    eventually("it has begun", || !feed.index().requests.is_empty());
    let blanks = std::iter::repeat_n("{}", 11).chain(["upstream connect error"]);
    feed.index().script.extend(blanks.map(|text| (200, text.into())));
    let finished = run.wait();
    assert_eq!(sorted(emitted(finished.stdout.lines())), urls(&articles), "{}", finished.stderr);
}

#[test]
fn a_single_run_gives_up_on_an_outage_and_the_next_one_catches_up() {
    let articles = Newsroom::new(1).batch(batch_ago(3), 20);
    let (feed, state) = (Gdelt::serve(articles.clone()), tempfile::tempdir().unwrap());
    feed.index().script.extend(std::iter::repeat_n((503, String::new()), 20 + 19));
    let state = format!("--state-dir={}", state.path().display());
    let run = || ferroflow(&["run", &source(&feed, ""), "--trigger=once", &state], "");

    let first = run();
    assert_eq!((first.code, feed.index().requests.len()), (Some(1), 20));
    assert_mentions(&first.stderr, &["status 503", "gave up after 20 requests"]);
    let second = run();
    assert_eq!(second.code, Some(0), "{}", second.stderr);
    assert_eq!(sorted(emitted(second.stdout.lines())), urls(&articles));
}

#[test]
fn a_rejection_stops_the_source_with_the_servers_words() {
    let feed = Gdelt::serve(Vec::new());
    let finished = ferroflow(&["run", &source(&feed, "").replace("news", "the")], "");
    assert_eq!((finished.code, feed.index().requests.len()), (Some(1), 1));
    assert_mentions(&finished.stderr, &["too long or too common: (the)"]);
}

#[test]
fn the_query_stays_one_parameter_and_goes_through_a_proxy() {
    let (proxy, query) = (Gdelt::serve(Vec::new()), r#""H&M=1+1 #é%20" (oil OR gas) tone<-5"#);
    let stream = format!("gdelt --query={} --url=http://127.0.0.1:1/doc", dsl_quoted(query));
    let mut command = Command::new(binary("ferroflow"));
    command.args(["run", &stream]).env_clear().env("http_proxy", &proxy.url);
    let _run = Process::spawn(&mut command);
    eventually("the proxy is asked", || !proxy.index().requests.is_empty());
    let url = proxy.index().requests[0].url.clone();
    assert!(url.starts_with("http://127.0.0.1:1/doc?"), "{url}");
    assert_eq!(Search::parse(&url, 0).unwrap().query, query);
}

#[test]
fn check_catches_what_the_api_would_reject() {
    for (options, complaint) in [
        (
            r#"--query='"f-16" -drone (oil OR "natural gas") domain:a-b.com near20:"a b" tone<-5'"#,
            "",
        ),
        ("--query='oil OR gas'", "must be in parentheses"),
        ("--query='(oil or gas)'", "only for terms joined by OR"),
        ("--query='(oil OR (gas OR coal))'", "cannot be nested"),
        ("--query='(oil OR gas'", "is not closed"),
        ("--query='oil)'", "was not opened"),
        ("--query='(OR gas)'", "a term on each side"),
        (r#"--query='oil "gas'"#, "a quote is not closed"),
        ("--query=f-16", "needs double quotes"),
        ("--query='H&M'", "needs double quotes"),
        ("--query=sourcelocation:paris", "needs double quotes"),
        ("--query='vitamin c'", "too short"),
        ("--query=oil --start=2016-12-31", "begins at 2017-01-01"),
        ("--query=oil --start=01/02/2026", "2026-02-01 or 2026-01-02"),
        ("--query=oil --end=2026-01-01", "needs a `start`"),
        ("--query=oil --start=2026-01-01 --end='1 Jan 2026'", "is exclusive"),
    ] {
        let finished = ferroflow(&["check", &format!("gdelt {options}")], "");
        assert_eq!(finished.code, Some((!complaint.is_empty()).into()), "{options}");
        assert_mentions(&finished.stderr, &[complaint]);
    }
}

#[test]
fn a_state_dir_carries_the_cursor_until_the_query_changes() {
    let (mut newsroom, folder) = (Newsroom::new(2), tempfile::tempdir().unwrap());
    let recent = newsroom.batch(batch_ago(3), 5);
    let feed = Gdelt::serve([newsroom.batch(batch_ago(9), 5), recent.clone()].concat());
    let poll = |query: &str, options: &str| {
        let stream = source(&feed, options).replace("news", query);
        let finished = ferroflow(
            &["run", &stream, "--trigger=once", "--state-dir", folder.path().to_str().unwrap()],
            "",
        );
        assert_eq!(finished.code, Some(0), "{}", finished.stderr);
        sorted(emitted(finished.stdout.lines()))
    };
    assert_eq!(poll("oil", ""), urls(&recent));
    assert_eq!(poll("oil", "--start=2020-01-01 --end=2020-01-02"), [""; 0]);
    let late_piece = [newsroom.batch(recent[0].batch, 2), newsroom.batch(batch_ago(1), 3)].concat();
    feed.index().publish(late_piece.clone());
    assert_eq!(poll("oil", ""), urls(&late_piece));
    assert_eq!(poll("oil", ""), [""; 0]);
    assert_eq!(poll("gas", ""), urls(recent.iter().chain(&late_piece)));
}
