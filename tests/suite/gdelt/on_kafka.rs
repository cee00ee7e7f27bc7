//! The cursor on a real broker: crashes, standing by and fencing.

use ferroflow_tests::gdelt::{Article, BATCH, Gdelt, Newsroom, format_time};
use ferroflow_tests::{Process, Record, Signal, eventually, sorted};

use super::{batch_ago, emitted, urls};
use crate::support::Stream;

const POLLS: &str = "this instance polls";

fn backlog(batches: i64) -> (Vec<Article>, Gdelt) {
    let (mut newsroom, first) = (Newsroom::new(1), batch_ago(batches + 4));
    let articles =
        Vec::from_iter((0..batches).flat_map(|number| newsroom.batch(first + number * BATCH, 60)));
    (articles.clone(), Gdelt::serve(articles))
}

fn start_source(stream: &Stream<'_>, feed: &Gdelt, interval: &str) -> Process {
    let start = format_time(feed.index().articles()[0].batch, "%FT%TZ");
    let options = format!(
        "--query=news --url={} --start={start} --request-interval={interval} --trigger-delay=1 \
         --spring.cloud.stream.kafka.binder.consumer-properties.session.timeout.ms=6000",
        feed.url
    );
    stream.deploy(
        "gdelt-source",
        "gdelt",
        None,
        Some(&stream.input),
        &Vec::from_iter(options.split(' ')),
    )
}

/// The source's own topic, before any dedup.
fn sent(stream: &Stream<'_>) -> Vec<String> {
    sorted(emitted(stream.kafka.read(&stream.input).iter().map(Record::text)))
}

fn wait_for_requests(feed: &Gdelt, count: usize) {
    let before = feed.index().requests.len();
    eventually("the source asks", || feed.index().requests.len() >= before + count);
}

#[test]
fn kill_9_in_mid_poll_leaves_each_article_once() {
    let (stream, (articles, feed)) = (Stream::new(1), backlog(100));
    let split = stream.topic("splitter");
    let _rest = [
        stream.deploy("splitter-processor", "splitter", Some(&stream.input), Some(&split), &[]),
        stream.deploy(
            "dedup-processor",
            "dedup",
            Some(&split),
            Some(&stream.output),
            &["--inactivity-gap=250"],
        ),
    ];
    // The source is killed with a request under way, and at times up to its commit.
    for delay in [0, 3, 8, 15] {
        let source = start_source(&stream, &feed, "50ms");
        wait_for_requests(&feed, 3);
        std::thread::sleep(std::time::Duration::from_millis(delay));
        drop(source);
    }
    assert!(sent(&stream).len() < articles.len(), "the kills came too late");
    let source = start_source(&stream, &feed, "1ms");
    stream.kafka.wait_for(&stream.output, articles.len());
    wait_for_requests(&feed, 3);
    source.stop();
    assert_eq!(sent(&stream), urls(&articles));
    let keys = stream
        .kafka
        .read(&stream.output)
        .into_iter()
        .map(|record| String::from_utf8(record.key.unwrap()).unwrap());
    assert_eq!(sorted(keys), urls(&articles));
}

#[test]
fn one_instance_polls_and_a_frozen_one_is_fenced() {
    let (stream, (articles, feed)) = (Stream::new(1), backlog(200));
    let sources = [(); 2].map(|()| start_source(&stream, &feed, "200ms"));
    let stands_by = |source: &Process| {
        source
            .stderr()
            .rsplit_once("this instance ")
            .is_some_and(|(_, role)| role.starts_with("stands by"))
    };
    eventually("one stands by", || sources.iter().any(stands_by));
    let [standby, active] =
        if stands_by(&sources[0]) { [0, 1] } else { [1, 0] }.map(|index| &sources[index]);
    assert_eq!(standby.get("/actuator/health/readiness").0, 200);
    let asked = standby.metric(&["gdelt_articles_total"]);
    wait_for_requests(&feed, 4);
    assert_eq!(standby.metric(&["gdelt_articles_total"]), asked);

    // It is frozen while it waits for a page, which it then gets after its successor has.
    let (index, turns) = (feed.index(), standby.stderr().matches(POLLS).count());
    std::thread::sleep(std::time::Duration::from_secs(1));
    active.signal(Signal::STOP);
    drop(index);
    eventually("the other takes over", || standby.stderr().matches(POLLS).count() > turns);
    wait_for_requests(&feed, 4);
    active.signal(Signal::CONT);
    eventually("all is sent", || sent(&stream).len() >= articles.len());
    sources.into_iter().for_each(|source| drop(source.stop()));
    assert_eq!(sent(&stream), urls(&articles));
}
