//! The three reference streams, as written: fused, and as separate binaries under Data Flow.

use std::collections::BTreeSet;
use std::sync::Mutex;

use ferroflow_tests::gdelt::Gdelt;
use ferroflow_tests::{
    Kafka, Process, Record, eventually, ferroflow, http, repository, sorted, texts, unique,
};

use crate::support::{Stream, assert_mentions, logged};

const NEWS: &str = r##"gdelt-article-feed-source --query='climate change' --trigger-delay=120 | splitter --expression="#jsonPath(payload,'$.*')" | gdelt-kstreams-dedup-filter --inactivity-gap=250 > :filtered-gdelt-articles"##;
const SENSORS: &str = "http --port=8086 | splitter --expression=#jsonPath(payload,'$.tags') --outputType=application/json | data-quality --value-threshold=12 --outputType=application/json | log";
const LINES: &str =
    ":raw-lines > dedup --key-expression=payload --inactivity-gap=never > :unique-lines";

const ARTICLES: [&str; 2] = [
    r#"{ "url": "https://a.example/1", "n": 1.10 }"#,
    r#"{"title":"\u00e9","url":"https://a.example/2"}"#,
];
const POST: &str = r#"{"tags":[{"tagId":"d6","tagType":0,"timestamp":1528927600678,"value":"10.0","quality":3,"datatype":"String","additionalProperties":{}},{"value":"12.0"}]}"#;

/// Port 8086 is part of the sensor stream as written.
static SENSOR_PORT: Mutex<()> = Mutex::new(());

fn feed() -> Gdelt {
    let [a, b] = ARTICLES;
    let feed = Gdelt::serve(Vec::new());
    feed.index().script.push_back((200, format!(r#"{{"articles": [ {a}, {b}, {a} ] }}"#)));
    feed
}

fn check_news(kafka: &Kafka, topic: &str, stream: &str, label: &str, feed: &Gdelt) {
    kafka.wait_for(topic, 2);
    kafka.wait_for_group(stream, &format!("{stream}.{label}-shuffle"));
    let records = kafka.read(topic);
    assert_eq!(texts(&records), ARTICLES);
    assert_eq!(
        Vec::from_iter(records.iter().map(|record| record.key.clone().unwrap())),
        [b"https://a.example/1", b"https://a.example/2"]
    );
    assert_mentions(&feed.index().requests[0].url, &["query=climate+change&"]);
}

#[test]
fn news_fused() {
    let (kafka, feed, name) = (Kafka::shared(), feed(), unique("news"));
    kafka.delete("filtered-gdelt-articles");
    let run = Process::start(
        "ferroflow",
        &[
            "run",
            NEWS,
            &format!("--gdelt.url={}", feed.url),
            "--name",
            &name,
            "--brokers",
            &kafka.address,
        ],
    );
    check_news(kafka, "filtered-gdelt-articles", &name, "gdelt-kstreams-dedup-filter", &feed);
    run.stop();
}

#[test]
fn news_as_separate_apps() {
    let (stream, feed) = (Stream::new(1), feed());
    let (source, dedup) = ("gdelt-article-feed-source", "gdelt-kstreams-dedup-filter");
    let (replies, articles) = (stream.topic(source), stream.topic("splitter"));
    let url = format!("--gdelt.url={}", feed.url);
    let apps = [
        stream.deploy(
            "dedup-processor",
            dedup,
            Some(&articles),
            Some(&stream.output),
            &["--gdelt.inactivity-gap=250"],
        ),
        stream.deploy(
            "splitter-processor",
            "splitter",
            Some(&replies),
            Some(&articles),
            &["--splitter.expression=#jsonPath(payload,'$.*')"],
        ),
        stream.deploy(
            "gdelt-source",
            source,
            None,
            Some(&replies),
            &["--gdelt.query=climate change", "--gdelt.trigger-delay=120", &url],
        ),
    ];
    check_news(stream.kafka, &stream.output, &stream.name, dedup, &feed);
    for app in apps {
        for path in ["health", "health/readiness", "info"] {
            assert_eq!(app.get(&format!("/actuator/{path}")).0, 200);
        }
        assert!(
            app.metric(&[
                "ferroflow_records_total",
                "outcome=\"sent\"",
                &format!("stream_name=\"{}\"", stream.name)
            ]) > 0.0
        );
        app.stop();
    }
}

fn check_sensors(log: &Process) {
    let post = http().post("http://127.0.0.1:8086/").content_type("application/json").send(POST);
    assert_eq!(post.unwrap().status(), 202);
    eventually("both readings are logged", || logged(log).len() == 2);
    let first = &POST[9..POST.find("}},").unwrap() + 1];
    assert_eq!(
        logged(log),
        [format!(r#"{first},"invalid":false}}"#), r#"{"value":"12.0","invalid":true,"violations":[{"rule":"value-threshold","path":"/value","message":"is not below 12"}]}"#.into()]
    );
}

#[test]
fn sensors_fused_with_and_without_a_broker() {
    let _port = SENSOR_PORT.lock();
    for extra in [&[][..], &["--brokers", &Kafka::shared().address]] {
        let run = Process::start("ferroflow", &[&["run", SENSORS], extra].concat());
        run.wait_for_log("listening on");
        check_sensors(&run);
        run.stop();
    }
}

#[test]
fn sensors_as_separate_apps() {
    let (stream, _port) = (Stream::new(1), SENSOR_PORT.lock());
    let [posts, readings, judged] =
        ["http", "splitter", "data-quality"].map(|label| stream.topic(label));
    let json = "--spring.cloud.stream.bindings.output.contentType=application/json";
    let apps = [
        stream.deploy("log-sink", "log", Some(&judged), None, &[]),
        stream.deploy(
            "data-quality-processor",
            "data-quality",
            Some(&readings),
            Some(&judged),
            &["--value-threshold=12", json],
        ),
        stream.deploy(
            "splitter-processor",
            "splitter",
            Some(&posts),
            Some(&readings),
            &["--expression=#jsonPath(payload,'$.tags')", json],
        ),
        stream.deploy("http-source", "http", None, Some(&posts), &["--port=8086"]),
    ];
    check_sensors(&apps[0]);
    // `port` came unexpanded, so Data Flow would probe the default port.
    assert_eq!(http().get("http://127.0.0.1:8080/actuator/info").call().unwrap().status(), 200);
    assert_eq!(http().post("http://127.0.0.1:8080/").send("x").unwrap().status(), 404);
    apps.into_iter().for_each(|app| drop(app.stop()));
}

/// Two runs, to show that a value passes once, ever.
fn check_lines(kafka: &Kafka, input: &str, output: &str, start: impl Fn() -> Process) {
    let raw = |values: &[&[u8]]| Vec::from_iter(values.iter().map(Record::new));
    let first = start();
    kafka.produce(
        input,
        [
            raw(&[b"a", b"{ \"b\": 1 }", b"a", b"\xff", b""]),
            vec![Record::default()],
            raw(&[b"\xff", b"1"]),
        ]
        .concat(),
    );
    kafka.wait_for(output, 5);
    assert_eq!(first.metric(&["ferroflow_records_total", "reason=\"null\""]), 1.0);
    first.stop();

    let second = start();
    kafka.produce(input, raw(&[b"1", b"a", b"", b"2"]));
    let expected = raw(&[b"a", b"{ \"b\": 1 }", b"\xff", b"", b"1", b"2"])
        .into_iter()
        .map(|record| (None, record.value));
    assert!(
        kafka.wait_for(output, 6).into_iter().map(|record| (record.key, record.value)).eq(expected)
    );
    second.stop();
}

#[test]
fn lines_fused() {
    let (kafka, name) = (Kafka::shared(), unique("lines"));
    ["raw-lines", "unique-lines"].iter().for_each(|topic| kafka.delete(topic));
    let start = || {
        Process::start("ferroflow", &["run", LINES, &kafka.argument(), "--name", &name, "--port=0"])
    };
    check_lines(kafka, "raw-lines", "unique-lines", start);
}

#[test]
fn lines_as_its_own_app() {
    let stream = Stream::new(1);
    let start = || {
        stream.start(
            "dedup-processor",
            &["--dedup.key-expression=payload", "--dedup.inactivity-gap=never"],
        )
    };
    check_lines(stream.kafka, &stream.input, &stream.output, start);
}

/// Real replies cannot be kept in the repository. Without them, the made-up ones serve.
#[test]
fn replies_replayed_twice_give_each_url_once_byte_for_byte() {
    let real = ["india-2026-01", "oil-2023-01"]
        .map(|name| repository(&format!("../shared/gdelt/response-{name}-250.json")));
    let made_up = [1, 2].map(|number| repository(&format!("examples/news/reply-{number}.json")));
    let files = if real.iter().all(|file| file.exists()) { real } else { made_up };
    let (folder, mut expected, mut urls) =
        (tempfile::tempdir().unwrap(), Vec::new(), BTreeSet::new());
    for (index, file) in files.iter().chain(&files).enumerate() {
        std::fs::copy(file, folder.path().join(format!("{index}.json"))).unwrap();
        let text = std::fs::read_to_string(file).unwrap();
        let reply: std::collections::BTreeMap<&str, Vec<&serde_json::value::RawValue>> =
            serde_json::from_str(&text).unwrap();
        for article in &reply["articles"] {
            let url = serde_json::from_str::<serde_json::Value>(article.get()).unwrap()["url"]
                .as_str()
                .unwrap()
                .to_owned();
            if urls.insert(url.clone()) {
                expected.push((url.into_bytes(), article.get().to_owned()));
            }
        }
    }
    println!("{} distinct URLs in {files:?}", urls.len());

    let stream = format!("gdelt --replay={} | splitter | dedup", folder.path().display());
    assert_eq!(ferroflow(&["run", &stream], "").stdout.lines().count(), urls.len());
    let (kafka, topic) = (Kafka::shared(), unique("articles"));
    let finished = ferroflow(
        &["run", &format!("{stream} --state-partitions=3 > :{topic}"), &kafka.argument()],
        "",
    );
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    let records = kafka
        .read(&topic)
        .into_iter()
        .map(|record| (record.key.clone().unwrap(), record.text().to_owned()));
    assert_eq!(sorted(records), sorted(expected));
}
