mod backfill;
mod live;
mod on_kafka;
mod recipe;
mod replay;
mod simulation;

use ferroflow_tests::gdelt::{Article, BATCH, Gdelt};
use ferroflow_tests::{now_millis, sorted};
use serde_json::Value;

/// The batch that is so many before the present one.
pub fn batch_ago(count: i64) -> i64 {
    (now_millis() / BATCH - count) * BATCH
}

/// The source, as a stream names it, at a pace that suits a test.
pub fn source(feed: &Gdelt, options: &str) -> String {
    format!(
        "gdelt --query=news --url={} --request-interval=1ms --trigger-delay=20ms {options}",
        feed.url
    )
}

fn urls<'a>(articles: impl IntoIterator<Item = &'a Article>) -> Vec<String> {
    sorted(articles.into_iter().map(|article| article.url.clone()))
}

/// The URLs in what the source has emitted, in order.
fn emitted<'a>(arrays: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let articles =
        arrays.into_iter().flat_map(|array| serde_json::from_str::<Vec<Value>>(array).unwrap());
    articles.map(|article| article["url"].as_str().unwrap().into()).collect()
}
