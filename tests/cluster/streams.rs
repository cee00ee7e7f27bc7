use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use ferroflow_tests::gdelt::{BATCH, DAY, Gdelt, Newsroom, Search, format_time};
use ferroflow_tests::helm::{dsl_quoted, values};
use ferroflow_tests::{Record, eventually, http, now_millis, sorted, texts};
use serde_json::json;

use crate::broker::{BROKER, LOGIN, node_ip};
use crate::namespace::Namespace;

const SENSORS: &str = "http --port=8086 | splitter --expression=#jsonPath(payload,'$.tags') --outputType=application/json | data-quality --value-threshold=12 --outputType=application/json | log";

fn assert_readings_are_logged(namespace: &Namespace, source: &str, sink: &str) {
    let readings = r#"{"tags":[{"tagId":"d6","value":"10.0"},{"tagId":"d7","value":"14.0"}]}"#;
    let request = http().post(namespace.endpoint(source)).content_type("application/json");
    assert_eq!(request.send(readings).unwrap().status(), 202);
    eventually("both readings are logged", || {
        let logs = namespace.logs(sink);
        logs.contains(r#"{"tagId":"d6","value":"10.0","invalid":false}"#)
            && logs.contains(r#"{"tagId":"d7","value":"14.0","invalid":true,"#)
    });
}

#[test]
fn posted_readings_reach_the_log_pod() {
    let namespace = Namespace::create("sensors");
    namespace.release(&[&values(&[SENSORS, "--name=sensors", "--brokers", &BROKER.plain])]);
    namespace.wait_for_rollout();
    assert_readings_are_logged(&namespace, "sensors-http", "sensors-log");
}

#[test]
fn a_fused_stream_logs_in_to_kafka_with_an_existing_secret() {
    let namespace = Namespace::create("secure");
    namespace.create_secret("user", json!({"login": LOGIN, "ca.crt": BROKER.certificate}));
    let credentials = "
        kafka:
          configuration: {security.protocol: SASL_SSL, sasl.mechanism: PLAIN, ssl.truststore.type: PEM}
          secretValues: {sasl.jaas.config: {name: user, key: login}}
          secretFiles: {ssl.truststore.location: {name: user, key: ca.crt}}";
    let stream = SENSORS.replace("| log", "| dedup --key-expression=payload.tagId | log");
    let stream = values(&[&stream, "--name=secure", "--fused", "--brokers", &BROKER.secure]);
    namespace.release(&[&stream, credentials]);
    namespace.wait_for_rollout();
    assert_readings_are_logged(&namespace, "secure", "secure");
    assert!(BROKER.kafka.end("secure.dedup-changelog") > 0);
    assert!(!namespace.logs("secure").contains("app-secret"));
}

/// A valid query, with text that a shell, Helm or Kubernetes might expand.
const QUERY: &str = r#""it's $(HOME) $$ {{ .Values }} é: #x" (oil OR gas)"#;

fn first_batch() -> i64 {
    (now_millis() / DAY - 25) * DAY
}

/// Adds five batches a second, until the flag is set.
fn publish_steadily(feed: Arc<Gdelt>) -> (JoinHandle<()>, Arc<AtomicBool>) {
    let is_over = Arc::new(AtomicBool::new(false));
    let (flag, mut newsroom) = (is_over.clone(), Newsroom::new(1));
    let publisher = std::thread::spawn(move || {
        let batches = (first_batch()..now_millis()).step_by(BATCH as usize);
        for batch in batches.take_while(|_| !flag.load(Ordering::Relaxed)) {
            feed.index().publish(newsroom.batch(batch, 50));
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    (publisher, is_over)
}

#[test]
fn each_article_arrives_once_through_a_deleted_pod_and_an_upgrade() {
    let (namespace, kafka) = (Namespace::create("news"), &BROKER.kafka);
    let feed = Arc::new(Gdelt::serve_on(node_ip().parse().unwrap(), Vec::new()));
    let (publisher, is_over) = publish_steadily(feed.clone());
    let (dedup, topic) = ("news-gdelt-kstreams-dedup-filter", "filtered-gdelt-articles");
    let stream = format!(
        "gdelt-article-feed-source --query={} --trigger-delay=100ms --request-interval=10ms --start={} --url={} | splitter --expression=\"#jsonPath(payload,'$.*')\" | gdelt-kstreams-dedup-filter --inactivity-gap=250 > :{topic}",
        dsl_quoted(QUERY),
        format_time(first_batch(), "%F"),
        feed.url
    );
    let partitions = "--spring.cloud.stream.kafka.binder.min-partition-count=3";
    let stream = values(&[&stream, "--name=news", partitions, "--brokers", &BROKER.plain]);
    kafka.create(topic, 3, &[]);
    let wait_for_more = || {
        let published = feed.index().articles().len();
        kafka.wait_for(topic, published + 1000);
    };
    namespace.release(&[&stream]);
    namespace.wait_for_rollout();
    wait_for_more();

    let first_pod = namespace.pods(dedup);
    namespace.kubectl(&format!("delete {}", first_pod.trim()));
    wait_for_more();

    let old_pods = namespace.kubectl("get pods --output=name");
    namespace.release(&[&stream, "defaults: {replicas: 2, options: {logging.level.root: warn}}"]);
    namespace.wait_for_rollout();
    eventually("the upgrade has replaced every pod", || {
        namespace.kubectl("get pods --output=name").lines().all(|pod| !old_pods.contains(pod))
    });
    assert_eq!(namespace.pods(dedup).lines().count(), 2);
    wait_for_more();

    is_over.store(true, Ordering::Relaxed);
    publisher.join().unwrap();
    let published = feed.index().articles().len();
    kafka.wait_for(topic, published);
    let source = "news-gdelt-article-feed-source";
    namespace.kubectl(&format!("delete deployment {source} --cascade=foreground"));
    for label in ["gdelt-article-feed-source", "splitter", "gdelt-kstreams-dedup-filter-shuffle"] {
        kafka.wait_for_group("news", &format!("news.{label}"));
    }
    let articles = kafka.read(topic);
    let keys = articles.iter().map(|article| article.key.clone().unwrap());
    let index = feed.index();
    let expected = index.articles().iter().map(|article| article.url.clone().into_bytes());
    assert_eq!(articles.len(), published);
    assert!(BTreeSet::from_iter(keys) == BTreeSet::from_iter(expected));
    assert_eq!(Search::parse(&index.requests[0].url, 0).unwrap().query, QUERY);
    println!("{published} articles, each once, of {} records", kafka.end("news.splitter"));
}

#[test]
fn a_stream_is_fused_only_once_its_topics_are_read() {
    let (namespace, kafka) = (Namespace::create("fusing"), &BROKER.kafka);
    let stream = ["fusing = :lists > splitter | log", "--brokers", &BROKER.plain];
    let (separate, fused) = (values(&stream), values(&[&stream[..], &["--fused"]].concat()));
    kafka.create("lists", 1, &[]);
    kafka.produce("lists", [Record::new(r#"["early"]"#)]);
    namespace.release(&[&separate, "streams: {fusing: {apps: {log: {replicas: 0}}}}"]);
    kafka.wait_for_group("fusing", "lists");

    namespace.release(&[&fused]);
    eventually("the fused pod names the unread topic as it fails", || {
        let last_words = "{..terminated.exitCode}:{..terminated.message}";
        let found = namespace.kubectl(&format!(
            "get pods --selector=app.kubernetes.io/name=fusing --output=jsonpath={last_words}"
        ));
        found.starts_with('1') && found.contains("fusing.splitter")
    });

    namespace.release(&[&separate]);
    kafka.wait_for_group("fusing", "fusing.splitter");
    assert!(namespace.logs("fusing-log").contains(": early"));
    namespace.release(&[&fused]);
    namespace.wait_for_rollout();
    eventually("the separate apps have gone", || namespace.pods("fusing-splitter").is_empty());
    kafka.produce("lists", [Record::new(r#"["late"]"#)]);
    eventually("the fused pod goes on", || namespace.logs("fusing").contains(": late"));
    assert!(!namespace.logs("fusing").contains(": early"));
}

#[test]
fn scheduled_runs_end_and_share_their_state() {
    let (namespace, kafka) = (Namespace::create("scheduled"), &BROKER.kafka);
    let stream = "leap = :batches > splitter | dedup --key-expression=payload > :firsts";
    kafka.create("batches", 1, &[]);
    kafka.create("firsts", 1, &[]);
    namespace.release(&[&values(&[stream, "--schedule=0 0 29 2 *", "--brokers", &BROKER.plain])]);
    for (job, batch) in [("first", "[1,2,1]"), ("second", "[2,3]")] {
        kafka.produce("batches", [Record::new(batch)]);
        namespace.kubectl(&format!("create job {job} --from=cronjob/leap"));
        namespace.kubectl(&format!("wait --for=condition=Complete --timeout=80s job/{job}"));
    }
    assert_eq!(sorted(texts(&kafka.read("firsts"))), ["1", "2", "3"]);
}
