//! `ferroflow values` and the chart, as far as they can be tested with no cluster.

use ferroflow_tests::ferroflow;
use ferroflow_tests::helm::{AWKWARD_TEXT, documented_values, dsl_quoted, helm, values};
use yaml_rust2::{Yaml, YamlLoader};

use crate::support::assert_mentions;

const BROKERS: &str = "kafka: {brokers: 'kafka:9092'}";
const NEWS: &str = "news = gdelt --query=rain | splitter | dedup > :articles";

/// The objects that the chart makes.
pub struct Rendered(Vec<Yaml>);

impl Rendered {
    #[track_caller]
    pub fn of(values: &[&str]) -> Self {
        let text = helm(&["template", "release"], &[&[BROKERS], values].concat()).success();
        Self(YamlLoader::load_from_str(&text).unwrap())
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Yaml> {
        self.0.iter().filter(move |object| object["kind"].as_str() == Some(kind))
    }

    pub fn names(&self, kind: &str) -> Vec<&str> {
        self.of_kind(kind).map(|object| object["metadata"]["name"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn spec(&self, kind: &str, name: &str) -> &Yaml {
        let named = |object: &&Yaml| object["metadata"]["name"].as_str() == Some(name);
        &self.of_kind(kind).find(named).unwrap()["spec"]
    }

    /// A Deployment's binary and arguments.
    pub fn command(&self, name: &str) -> (&str, Vec<String>) {
        let container = &self.spec("Deployment", name)["template"]["spec"]["containers"][0];
        let binary = container["image"].as_str().unwrap().split(['/', ':']).nth(1).unwrap();
        (binary, arguments(container))
    }

    fn property(&self, name: &str, key: &str) -> Option<String> {
        let prefix = format!("--{key}=");
        self.command(name)
            .1
            .iter()
            .find_map(|argument| Some(argument.strip_prefix(&prefix)?.into()))
    }
}

/// As Kubernetes hands them over.
fn arguments(container: &Yaml) -> Vec<String> {
    let unescape = |argument: &Yaml| {
        let parts = Vec::from_iter(argument.as_str().unwrap().split("$$"));
        assert!(!parts.concat().contains('$'), "Kubernetes would expand {argument:?}");
        parts.join("$")
    };
    container["args"].as_vec().unwrap().iter().map(unescape).collect()
}

#[test]
fn the_defaults_and_each_documented_example_pass_lint() {
    helm(&["lint", "--strict"], &[]).success();
    let examples = documented_values();
    for example in &examples {
        helm(&["lint", "--strict"], &[&examples[0], example]).success();
        // Lint lets a template's own refusal pass.
        Rendered::of(&[&examples[0], example]);
    }
}

#[test]
fn the_first_documented_example_is_what_the_command_prints() {
    let stream = "sensors = http | splitter --expression=#jsonPath(payload,'$.tags') | log";
    assert_eq!(values(&[stream, "--brokers=kafka:9092"]), documented_values()[0]);
}

#[test]
fn topics_and_groups_are_those_of_data_flow() {
    let rendered = Rendered::of(&[
        &values(&["a = http | Cut_Up: splitter | dedup > :out"]),
        &values(&[":a.http --group=g > splitter | log", "--name", "b"]),
    ]);
    let keys = ["input.destination", "input.group", "output.destination"];
    for (name, binary, bindings) in [
        ("a-http", "http-source", [None, None, Some("a.http")]),
        ("a-cut-up", "splitter-processor", [Some("a.http"), Some("a"), Some("a.Cut_Up")]),
        ("a-dedup", "dedup-processor", [Some("a.Cut_Up"), Some("a"), Some("out")]),
        ("b-splitter", "splitter-processor", [Some("a.http"), Some("g"), Some("b.splitter")]),
        ("b-log", "log-sink", [Some("b.splitter"), Some("b"), None]),
    ] {
        let found =
            keys.map(|key| rendered.property(name, &format!("spring.cloud.stream.bindings.{key}")));
        assert_eq!(rendered.command(name).0, binary);
        assert_eq!(found.each_ref().map(Option::as_deref), bindings, "{name}");
    }
}

#[test]
fn a_property_after_the_quotes_reaches_the_apps_that_have_it_unless_they_set_their_own() {
    let stream = "s = :in > dedup | y: dedup --inactivityGap=5 | log";
    let rendered = Rendered::of(&[&values(&[stream, "--dedup.inactivity-gap=9", "--a.b=${C}"])]);
    for (name, gaps) in
        [("s-dedup", [Some("9"), None]), ("s-y", [None, Some("5")]), ("s-log", [None, None])]
    {
        let found =
            ["dedup.inactivity-gap", "inactivityGap"].map(|key| rendered.property(name, key));
        assert_eq!(found.each_ref().map(Option::as_deref), gaps, "{name}");
        assert_eq!(rendered.property(name, "a.b").unwrap(), "${C}");
    }
}

#[test]
fn any_text_reaches_the_arguments_unchanged() {
    for text in [AWKWARD_TEXT, "1.10", "12345678901234567890123", "no", "1_000", "a\u{85}b"] {
        let stream = format!("s = :in > splitter --delimiters={} | log", dsl_quoted(text));
        assert_eq!(
            Rendered::of(&[&values(&[&stream])]).property("s-splitter", "delimiters").unwrap(),
            text
        );
        let fused = Rendered::of(&[&values(&[&stream, "--fused"])]);
        assert_eq!(fused.command("s").1[..2], ["run", &stream]);
    }
}

#[test]
fn a_schedule_makes_a_cron_job_that_runs_once() {
    let scaled = "defaults: {autoscaling: {enabled: true}, disruptionBudget: {enabled: true}}";
    let stream = values(&["s = :in > dedup > :out", "--schedule", "*/15 * * * *"]);
    let rendered = Rendered::of(&[&stream, scaled]);
    assert_eq!(rendered.0.len(), 1);
    let job = rendered.spec("CronJob", "s");
    let pod = &job["jobTemplate"]["spec"]["template"]["spec"];
    let settings = [&job["schedule"], &job["concurrencyPolicy"], &pod["restartPolicy"]];
    assert_eq!(settings.map(|it| it.as_str().unwrap()), ["*/15 * * * *", "Forbid", "Never"]);
    assert!(arguments(&pod["containers"][0]).contains(&"--ferroflow.trigger=once".into()));
}

#[test]
fn only_an_http_source_has_a_service_and_it_follows_the_port() {
    let rendered = Rendered::of(&[
        &values(&["a = http --port=8086 | log"]),
        &values(&["b = http --port=8086 | log", "--fused"]),
        &values(&[NEWS]),
    ]);
    assert_eq!(rendered.names("Service"), ["a-http", "b"]);
    for name in ["a-http", "b"] {
        assert_eq!(rendered.spec("Service", name)["ports"][0]["port"].as_i64(), Some(8086));
        assert_eq!(rendered.property(name, "server.port").unwrap(), "8086");
    }
}

#[test]
fn a_polling_source_is_never_scaled() {
    let streams = [values(&[NEWS]), values(&[NEWS, "--fused", "--name=fused"])];
    let rendered = Rendered::of(&[
        &streams[0],
        &streams[1],
        "defaults: {replicas: 3, autoscaling: {enabled: true}}",
        "streams: {news: {apps: {splitter: {replicas: 0, autoscaling: {enabled: false}}}}}",
    ]);
    for (name, replicas, strategy) in [
        ("fused", Some(1), "Recreate"),
        ("news-gdelt", Some(1), "Recreate"),
        ("news-splitter", Some(0), "RollingUpdate"),
        ("news-dedup", None, "RollingUpdate"),
    ] {
        let spec = rendered.spec("Deployment", name);
        assert_eq!(spec["replicas"].as_i64(), replicas, "{name}");
        assert_eq!(spec["strategy"]["type"].as_str(), Some(strategy), "{name}");
    }
    assert_eq!(rendered.names("ScaledObject"), ["news-dedup"]);
    let triggers = rendered.spec("ScaledObject", "news-dedup")["triggers"].as_vec().unwrap();
    let watched = triggers.iter().map(|trigger| {
        ["consumerGroup", "topic"].map(|field| trigger["metadata"][field].as_str().unwrap())
    });
    assert_eq!(
        Vec::from_iter(watched),
        [["news", "news.splitter"], ["news", "news.dedup-shuffle"]]
    );
}

#[test]
fn an_image_digest_stays_out_of_the_labels() {
    let image = format!("image: {{tag: '1.2.3@sha256:{}'}}", "a".repeat(64));
    let rendered = Rendered::of(&[&values(&[NEWS]), &image]);
    let labels = &rendered.0[0]["metadata"]["labels"];
    assert_eq!(labels["app.kubernetes.io/version"].as_str(), Some("1.2.3"));
}

#[test]
fn the_hook_registers_and_then_deploys() {
    let rendered = Rendered::of(&["
        image: {repository: team/ff, tag: 1.2.3}
        dataflow:
          server: http://server:9393
          prefix: rs-
          streams: {s: {definition: 'http | log --name=$(X)', properties: {deployer.log.count: '2'}}}
    "]);
    let pod = &rendered.spec("Job", "release-dataflow")["template"]["spec"];
    assert_eq!(
        ["initContainers", "containers"].map(|field| arguments(&pod[field][0]).join(" ")),
        [
            "register --server=http://server:9393 --prefix=rs- --repository=team/ff --tag=1.2.3 --wait-for-server=4m",
            "deploy --server=http://server:9393 --prefix=rs- --name=s --timeout=4m --property=deployer.log.count=2 http | log --name=$(X)",
        ]
    );
}

#[test]
fn the_chart_refuses_mistakes() {
    let news = values(&[NEWS]);
    let long_name = values(&[NEWS, "--name", &"n".repeat(60)]);
    let long_scaled_name =
        values(&[NEWS, "--name", &"n".repeat(50)]) + "defaults: {autoscaling: {enabled: true}}";
    for (mistake, reason) in [
        ("kafka: {brokers: ''}", "kafka.brokers is not set"),
        ("streams: {news: {apps: {gdelt: {replicas: 2}}}}", "the others would stand by"),
        ("streams: {news: {apps: {dedup: {replica: 2}}}}", "replica"),
        ("streams: {news: {apps: {dedup: {options: {grace: 1.10}}}}}", "string"),
        ("streams: {news: {apps: {dedup: {options: {port: '1'}}}}}", "port"),
        ("streams: {news: {apps: {log: {binary: log-sink}}}}", "input"),
        ("streams: {news: {fused: {definition: d, input: i}}}", "news"),
        ("streams: {news-dedup: {fused: {definition: d, input: i}}}", "both be named news-dedup"),
        (&long_name, "63 characters"),
        (&long_scaled_name, "54 characters"),
        ("dataflow: {streams: {s: {definition: d}}}", "dataflow.server is not"),
        ("dataflow: {server: 'http://s', streams: {news: {definition: d}}}", "would run twice"),
    ] {
        let finished = helm(&["template", "release"], &[BROKERS, &news, mistake]);
        assert_eq!(finished.code, Some(1), "{mistake}");
        assert_mentions(&finished.stderr, &[reason]);
    }
}

#[test]
fn the_command_refuses_what_no_pod_could_run() {
    let replay = "gdelt --replay=/only/in/the/pod | log";
    for (arguments, reason) in [
        (&["splitter | log"][..], "no standard input"),
        (&["http | splitter"], "goes nowhere"),
        (&[":a > :b"], "add --fused"),
        (&["http | log", "--name=a.b"], "cannot name a pod"),
        (&["http | log_: log"], "cannot name a pod"),
        (&["http --port=0 | log"], "from 1 to 65535"),
        (&["http | dedup --inactivity-gap=soon | log"], "soon"),
        (&[replay], "add --unchecked"),
        (&[replay, "--unchecked"], "needs a --name"),
    ] {
        let finished = ferroflow(&[&["values"], arguments].concat(), "");
        assert_eq!((finished.code, &*finished.stdout), (Some(1), ""), "{arguments:?}");
        assert_mentions(&finished.stderr, &[reason]);
    }
    Rendered::of(&[
        &values(&[replay, "--unchecked", "--name=s"]),
        &values(&[":a > :b", "--fused"]),
    ]);
}

#[test]
fn the_memory_limit_leaves_room_for_the_state() {
    let limit = |stream| {
        let values = ferroflow_tests::helm::values(&[stream, "--name=s", "--fused"]);
        values.lines().find_map(|line| Some(line.trim().strip_prefix("memory: ")?.replace('"', "")))
    };
    assert_eq!(limit(":a > dedup > :b"), None);
    assert_eq!(limit(":a > dedup | window-count --window=1h > :b").as_deref(), Some("832Mi"));
    assert_eq!(limit(":a > dedup --max-memory=1GB > :b").as_deref(), Some("1472Mi"));
}
