use std::collections::BTreeMap;

use ferroflow_tests::Finished;

use super::stand_in::{StandIn, Stream, refusal};
use super::{fails, succeeds};
use crate::support::assert_mentions;

const CREATE: [&str; 2] = ["POST /streams/definitions", "POST /streams/deployments/s"];
const REPLACE: [&str; 3] = ["DELETE /streams/definitions/s", CREATE[0], CREATE[1]];

/// A server that knows our apps and one Java app.
fn server() -> StandIn {
    let server = StandIn::start();
    succeeds(server.run(&["register"]));
    server.state().import("sink.jdbc=docker:springcloudstream/jdbc-sink-kafka:3.2.1", false);
    server
}

impl StandIn {
    fn deploy(&self, stream: &str, options: &[&str]) -> Finished {
        self.state().changes.clear();
        self.run(&[&["deploy", "--name=s", stream], options].concat())
    }

    fn deployed(&self) -> BTreeMap<String, String> {
        self.state().streams["s"].deployed.clone().unwrap()
    }

    fn definition(&self) -> String {
        self.state().streams["s"].definition.clone()
    }
}

#[test]
fn the_reference_streams_deploy() {
    let server = server();
    for (stream, sent) in [
        (
            r##"gdelt-article-feed-source --query='climate change' --trigger-delay=120 | splitter --expression="#jsonPath(payload,'$.*')" | gdelt-kstreams-dedup-filter --inactivity-gap=250 > :filtered-gdelt-articles"##,
            "gdelt-article-feed-source --query='climate change' --trigger-delay=120 | splitter --expression='#jsonPath(payload,''$.*'')' | gdelt-kstreams-dedup-filter --inactivity-gap=250 > :filtered-gdelt-articles",
        ),
        (
            "http --port=8086 | splitter --expression=#jsonPath(payload,'$.tags') --outputType=application/json | data-quality --value-threshold=12 --outputType=application/json | log",
            "http --server.port=8086 | splitter --expression='#jsonPath(payload,''$.tags'')' --outputType=application/json | data-quality --value-threshold=12 --outputType=application/json | log",
        ),
        (
            "\u{feff}:raw-lines --group=g > dedup --key-expression=payload --inactivity-gap=never > :unique-lines\r\n",
            ":raw-lines --group=g > dedup --key-expression=payload --inactivity-gap=never > :unique-lines",
        ),
    ] {
        succeeds(server.deploy(stream, &[]));
        assert_eq!(server.definition(), sent);
    }
}

#[test]
fn the_entries_of_a_map_option_are_passed_on() {
    let (server, stream) = (server(), "http | data-quality --rules.low='payload.a < 1' | log");
    succeeds(server.deploy(stream, &[]));
    assert_eq!(server.definition(), stream);
}

#[test]
fn only_our_apps_get_our_deployer_properties_and_the_users_win() {
    let server = server();
    let properties = [
        "--property=deployer.once.kubernetes.requests.memory=300Mi",
        "--property=deployer.*.kubernetes.requests.cpu=1",
    ];
    succeeds(server.deploy("http | once: dedup | jdbc --port=5432 --any=1", &properties));
    let deployed = server.deployed();
    for (key, value) in [
        ("deployer.http.kubernetes.startupProbeDelay", Some("0")),
        ("deployer.http.kubernetes.requests.memory", Some("32Mi")),
        ("deployer.http.kubernetes.requests.cpu", None),
        ("deployer.once.kubernetes.readinessProbePath", Some("/actuator/health/readiness")),
        ("deployer.once.kubernetes.requests.memory", Some("300Mi")),
        ("app.jdbc.port", Some("5432")),
    ] {
        assert_eq!(deployed.get(key).map(String::as_str), value, "{key}");
    }
    assert!(!deployed.keys().any(|key| key.starts_with("deployer.jdbc")));
}

#[test]
fn a_prefix_picks_our_apps_and_keeps_their_labels() {
    let server = StandIn::start();
    server.state().import("sink.log=docker:springcloudstream/log-sink-kafka:3.2.1", false);
    succeeds(server.run(&["register", "--prefix=rs-"]));
    let tuned = |label: &str| {
        server.deployed().contains_key(&format!("deployer.{label}.kubernetes.startupProbeDelay"))
    };

    succeeds(server.deploy("http | once: dedup | log", &["--prefix=rs-"]));
    assert_eq!(server.definition(), "http: rs-http | once: rs-dedup | log: rs-log");
    assert!(tuned("http") && tuned("once") && tuned("log"));

    succeeds(server.deploy("rs-http | log", &[]));
    assert!(tuned("rs-http") && !tuned("log"));
}

#[test]
fn a_value_passes_skipper_unchanged_or_is_refused() {
    let server = server();
    let passes = |value: &str| {
        let stream = format!(":in > log --name='{}'", value.replace('\'', "''"));
        let finished = server.deploy(&stream, &[&format!("--property=app.log.x.y={value}")]);
        if finished.code != Some(0) {
            fails(finished, &["cannot read again"]);
            return false;
        }
        let deployed = server.deployed();
        assert_eq!([&deployed["app.log.name"], &deployed["app.log.x.y"]], [value; 2]);
        true
    };
    for value in [r#"{"a":1}"#, r"\n\b\d\\ \", "a\nb \tc", "'hi'", "a > 1 || b", "${A:é}", "{{x}}"]
    {
        assert!(passes(value), "{value}");
    }
    assert!(!passes("a>1") && !passes(r#"it's "a b""#));

    let mut random = fastrand::Rng::with_seed(1);
    let mut piece = || random.choice(["\\", "\"", "'", "n", "d", " ", "|", ">", "\n"]).unwrap();
    let passed = (0..60).filter(|_| passes(&String::from_iter((0..5).map(|_| piece())))).count();
    assert!(passed >= 20, "only {passed} values passed");

    let dollars = server.deploy(":in > log --name=$$", &[]);
    assert_mentions(&dollars.stderr, &["warning", "$$"]);
}

#[test]
fn the_same_again_changes_nothing_and_anything_else_replaces() {
    let server = server();
    let changes_of = |stream: &str, options: &[&str]| {
        succeeds(server.deploy(stream, options));
        server.state().changes.clone()
    };
    assert_eq!(changes_of("http | log --name=a", &[]), CREATE);
    assert!(changes_of("http|log  --name='a'", &[]).is_empty());
    assert_eq!(changes_of("http | log", &[]), REPLACE);
    assert_eq!(changes_of("http | log", &["--property=deployer.log.count=2"]), REPLACE);
    assert_eq!(changes_of("http | log", &[]), REPLACE);

    succeeds(server.run(&["register", "--tag=9.9"]));
    assert_eq!(changes_of("http | log", &[]), REPLACE);
    server.state().streams.get_mut("s").unwrap().deployed = None;
    assert_eq!(changes_of("http | log", &[]), REPLACE);
    server.state().progress = ["failed", "deployed"].into();
    assert_eq!(changes_of("http | log", &[]), REPLACE);
    server.state().progress = ["deploying", "deploying", "deployed"].into();
    assert!(changes_of("http | log", &[]).is_empty());
}

#[test]
fn a_stream_that_came_from_elsewhere_is_left_alone() {
    let server = server();
    server.state().streams.insert("s".into(), Stream::default());
    fails(server.deploy("http | log", &[]), &["ferroflow destroy --name s"]);
    assert!(server.state().changes.is_empty());
}

#[test]
fn a_mistake_leaves_the_running_stream_alone() {
    let server = server();
    succeeds(server.deploy("http | log", &[]));
    let longest = format!("http | {}: log", "x".repeat(54));
    for (stream, option, reason) in [
        ("http | | log", "--prefix=", "^"),
        ("http --bearer-token=hunter2 | | log", "--prefix=", "at byte 30"),
        ("http | log --levle=warn", "--prefix=", "did you mean level"),
        ("http | mongodb", "--prefix=", "`mongodb` is not registered"),
        ("http | log", "--prefix=rs-", "`rs-http` is not registered"),
        ("splitter | log", "--prefix=", "the type `source`"),
        ("http | my_log: log", "--prefix=", "cannot name a pod"),
        (&longest.replace(": ", "x: "), "--prefix=", "55 characters"),
        (":in --group=g > mine: log", "--prefix=", "cannot store --group"),
        ("http | log --name=\u{8}", "--prefix=", "control character"),
        ("http | log", "--property=hunter2", "KEY=VALUE"),
        ("http | log", "--property=log.level=warn", "begins with"),
        ("http | out: log", "--property=app.log.level=warn", "one of http, out"),
        ("http | log", "--property=app.log.a\"b=1", "a quote"),
    ] {
        assert!(!fails(server.deploy(stream, &[option]), &[reason]).contains("hunter2"));
        assert!(server.state().changes.is_empty(), "{stream}");
    }
    succeeds(server.deploy(&longest, &[]));
}

#[test]
fn deploy_waits_for_the_state() {
    for (progress, app_state, timeout, outcome) in [
        (&["deploying", "partial", "deployed"][..], "unknown", "1m", None),
        (&["deploying", "failed"], "failed", "1h", Some("`failed`;")),
        (&["partial"], "failed", "1h", Some("s-log-v1: failed")),
        (&["deploying"], "deploying", "300ms", Some("`deploying` after 300ms")),
    ] {
        let server = server();
        server.state().progress = progress.iter().copied().collect();
        server.state().app_state = app_state;
        let finished = server.deploy("http | log", &["--timeout", timeout]);
        match outcome {
            None => succeeds(finished),
            Some(reason) => fails(finished, &[reason]),
        };
        assert_eq!(server.state().progress.len(), 1);
    }
}

#[test]
fn a_refused_deployment_is_shown_without_secrets_and_can_be_retried() {
    let server = server();
    let reply = refusal(500, "SkipperException", "Could not install with token hunter2");
    server.state().mishaps = [("POST /streams/deployments", reply)].into();
    let stream = "http --bearer-token=hunter2 | log";
    fails(server.deploy(stream, &[]), &["Could not install with token ******"]);
    succeeds(server.deploy(stream, &[]));
}

#[test]
fn destroy_removes_one_stream_and_can_be_repeated() {
    let server = server();
    succeeds(server.deploy("http | log", &[]));
    for name in ["", ".", "..", "s/..", "s?"] {
        fails(server.run(&["destroy", "--name", name]), &["a stream's name"]);
    }
    assert_eq!(succeeds(server.run(&["destroy", "--name=s"])), "stream s is destroyed\n");
    assert!(server.state().streams.is_empty());
    assert_eq!(succeeds(server.run(&["destroy", "--name=s"])), "there is no stream s\n");
}
