//! A bad week on an injected clock: the real poller, over HTTP, against the mock.

use std::collections::{BTreeMap, BTreeSet};

use ferroflow_app::{Inlet, Meters, Poller, Running, Shape};
use ferroflow_properties::{Launch, Properties};
use ferroflow_tests::gdelt::{Article, BATCH, DAY, Gdelt, MINUTE, Newsroom, format_time};
use ferroflow_tests::http;

use super::emitted;

const START: i64 = 1_768_953_600_000;
const END: i64 = START + 7 * DAY;
const STALL: std::ops::Range<i64> = START + 3 * DAY..START + 4 * DAY;
/// Both sort orders together reach this many articles that no query can part.
const REACH: usize = 498;

/// News goes on past the week, so that its last batches settle.
fn news(seed: u64) -> Vec<Article> {
    let (mut newsroom, mut random) = (Newsroom::new(seed), fastrand::Rng::with_seed(seed));
    let mut news = Vec::new();
    for batch in (START..END + DAY / 2).step_by(BATCH as usize) {
        let mut articles = match random.u8(..100) {
            _ if batch >= END => newsroom.batch(batch, 5),
            0 => [newsroom.batch(batch, 200), newsroom.flood(batch, 600)].concat(),
            1..4 => newsroom.batch(batch, random.usize(251..900)),
            4..10 => Vec::new(),
            _ => newsroom.batch(batch, random.usize(1..80)),
        };
        let delay = random.i64(10..25) * MINUTE;
        for article in &mut articles {
            let piece = if random.u8(..10) == 0 { random.i64(1..15) * MINUTE } else { 0 };
            article.visible_at = batch + delay + piece;
            if STALL.contains(&article.visible_at) {
                article.visible_at = STALL.end;
            }
        }
        news.extend(articles);
    }
    news
}

fn start_poller(feed: &Gdelt, meters: &Meters) -> Box<dyn Poller> {
    let app = ferroflow::catalog::find("gdelt").unwrap();
    let Shape::Source(build) = app.shape else { panic!("gdelt is a source") };
    let launch = Launch::of_args(&["--query=climate change", &format!("--url={}", feed.url)]);
    let source = build(&app.options, &Properties::load(&launch).unwrap()).unwrap();
    let Running::Poller(mut poller) = source.start(Inlet::open().0) else { panic!("gdelt polls") };
    poller.register_meters(meters);
    poller
}

/// The URLs that were committed, and how often the source was restarted.
async fn follow(feed: &Gdelt, meters: &Meters) -> (Vec<String>, usize) {
    let (mut now, mut cursor, mut delivered, mut restarts) = (START, None, Vec::new(), 0);
    let mut random = fastrand::Rng::with_seed(7);
    let mut poller = start_poller(feed, meters);
    poller.resume(None, now).unwrap();
    while now < END + DAY / 2 {
        feed.index().now = Some(now);
        let poll = poller.poll(now).await.unwrap();
        if random.u16(..200) == 0 {
            // A crash before the commit, and a while until the next start.
            (now, restarts) = (now + random.i64(1..60) * MINUTE, restarts + 1);
            poller = start_poller(feed, meters);
            poller.resume(cursor.as_deref(), now).unwrap();
            continue;
        }
        let arrays =
            poll.messages.iter().map(|message| str::from_utf8(message.payload.unwrap()).unwrap());
        delivered.extend(emitted(arrays));
        cursor = Some(poll.cursor);
        let pause = poll.then.pause().expect("it has ended");
        assert!(pause.as_millis() > 5000);
        now += pause.as_millis() as i64 + random.i64(100..15_000);
    }
    (delivered, restarts)
}

/// The usual design: every 5 minutes, one page of the last 31 minutes, by relevance.
fn poll_as_usual(feed: &Gdelt) -> BTreeSet<String> {
    let (client, mut caught) = (http(), BTreeSet::new());
    for now in (START..END + DAY / 2).step_by(5 * MINUTE as usize) {
        feed.index().now = Some(now);
        let since = format_time(now - 31 * MINUTE, "%Y%m%d%H%M%S");
        let url = format!(
            "{}?query=news&mode=ArtList&format=json&maxrecords=250&startdatetime={since}",
            feed.url
        );
        let reply = client.get(url).call().unwrap().body_mut().read_to_string().unwrap();
        let reply: serde_json::Value = serde_json::from_str(&reply).unwrap_or_default();
        caught.extend(
            reply.get("articles").into_iter().flat_map(|array| emitted([&*array.to_string()])),
        );
    }
    caught
}

#[tokio::test]
async fn a_week_of_refusals_a_stall_big_batches_and_restarts_loses_nothing_in_silence() {
    let (news, meters) = (news(1), Meters::default());
    let feed = Gdelt::serve(news.clone());
    feed.index().refused_share = 0.6;
    fastrand::seed(1);
    let log = tempfile::NamedTempFile::new().unwrap();
    let _logging = tracing::subscriber::set_default(
        tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish(),
    );
    let (delivered, restarts) = follow(&feed, &meters).await;
    let requests = feed.index().requests.len();
    let distinct = BTreeSet::from_iter(&delivered);
    assert_eq!(distinct.len(), delivered.len(), "an article came twice");

    let week = Vec::from_iter(news.iter().filter(|article| article.batch < END));
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for article in &week {
        alike
            .entry((article.batch, &article.language, &article.country))
            .or_default()
            .push(&article.url);
    }
    let (mut missed, mut gaps) = (0, BTreeSet::new());
    for ((batch, ..), urls) in alike {
        let lost = urls.iter().filter(|url| !distinct.contains(*url)).count();
        assert!(lost <= urls.len().saturating_sub(REACH), "{lost} lost of batch {batch}");
        missed += lost;
        gaps.extend((lost > 0).then(|| format_time(batch, "%Y-%m-%dT%H:%MZ")));
    }
    let log = std::fs::read_to_string(log).unwrap();
    let reported = log.split("gap: not all articles from ").skip(1);
    assert_eq!(BTreeSet::from_iter(reported.map(|rest| rest[..17].to_owned())), gaps);
    assert!(!gaps.is_empty() && restarts > 10);

    let usual = poll_as_usual(&feed);
    let caught = week.iter().filter(|article| usual.contains(&article.url)).count();
    println!(
        "of {} articles, {} delivered, with {} gaps, {restarts} restarts and {requests} requests; the 31-minute poller caught {caught}",
        week.len(),
        week.len() - missed,
        gaps.len()
    );
    assert!(caught < week.len() / 2);
}
