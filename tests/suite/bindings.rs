//! Spring's binding properties, on a real broker.

use ferroflow_tests::{Process, Record, eventually, ferroflow, http, sorted, texts};

use crate::support::{QUICK_REFRESH, Stream, assert_mentions};

const INPUT: &str = "--spring.cloud.stream.bindings.input.consumer";
const KAFKA_INPUT: &str = "--spring.cloud.stream.kafka.bindings.input.consumer";
const KAFKA_OUTPUT: &str = "--spring.cloud.stream.kafka.bindings.output.producer";
const BINDER: &str = "--spring.cloud.stream.kafka.binder";

fn start(stream: &Stream<'_>, options: &[String]) -> Process {
    stream.start("transform-processor", &Vec::from_iter(options.iter().map(String::as_str)))
}

#[test]
fn a_list_of_topics_has_a_dead_letter_topic_for_each() {
    let stream = Stream::new(1);
    let other = stream.topic("other");
    let _splitter = stream.deploy(
        "splitter-processor",
        "splitter",
        Some(&format!("{}, {other}", stream.input)),
        Some(&stream.output),
        &[],
    );
    stream.produce([Record::new("[1]")]);
    stream.kafka.produce(&other, ["[2]", "bad"].map(Record::new));
    assert_eq!(sorted(texts(&stream.kafka.wait_for(&stream.output, 2))), ["1", "2"]);
    assert_eq!(
        texts(&stream.kafka.wait_for(&format!("error.{other}.{}", stream.name), 1)),
        ["bad"]
    );
}

#[test]
fn a_pattern_finds_new_topics_and_never_the_apps_own() {
    let stream = Stream::new(1);
    let options = [
        &format!("{KAFKA_INPUT}.destinationIsPattern=true"),
        QUICK_REFRESH,
        "--key-expression=payload",
    ];
    let _dedup = stream.deploy(
        "dedup-processor",
        "dedup",
        Some(&format!(r".*{}[-.][\w.-]+", stream.name)),
        Some(&stream.output),
        &options,
    );
    stream.produce([Record::new("a")]);
    stream.kafka.wait_for(&stream.output, 1);
    let (late, near_miss) = (stream.topic("late"), stream.name.clone() + "_no");
    for (topic, values) in [(&near_miss, ["x", "y"]), (&late, ["a", "b"])] {
        stream.kafka.create(topic, 1, &[]);
        stream.kafka.produce(topic, values.map(Record::new));
    }
    stream.kafka.wait_for_group(&stream.name, &late);
    assert_eq!(texts(&stream.settle()), ["a", "b"]);
    assert_eq!(stream.kafka.watch_group(&stream.name, &stream.output)(), 0);
}

#[test]
fn where_a_group_starts() {
    let (latest, reset) =
        (format!("{KAFKA_INPUT}.startOffset=latest"), format!("{KAFKA_INPUT}.resetOffsets=true"));
    for (options, expected) in [
        (vec![], &["old", "new", "between", "newer"][..]),
        (vec![latest.clone()], &["new", "between", "newer"]),
        (
            vec!["--spring.kafka.consumer.auto-offset-reset=latest".into()],
            &["new", "between", "newer"],
        ),
        (vec![latest, reset], &["new", "newer"]),
    ] {
        let stream = Stream::new(1);
        for (before, during) in [("old", "new"), ("between", "newer")] {
            stream.produce([Record::new(before)]);
            let app = start(&stream, &options);
            app.wait_for_log("reading [s-");
            stream.produce([Record::new(during)]);
            stream.kafka.wait_for_group(&stream.name, &stream.input);
            app.stop();
        }
        assert_eq!(texts(&stream.kafka.read(&stream.output)), expected, "{options:?}");
    }
}

#[test]
fn anonymous_consumers_each_get_all_that_is_new() {
    let stream = Stream::new(1);
    stream.produce([Record::new("old")]);
    let arguments = [
        "--port=0",
        &stream.kafka.argument(),
        &format!("--spring.cloud.stream.bindings.input.destination={}", stream.input),
    ];
    let logs = [(); 2].map(|()| Process::start("log-sink", &arguments));
    logs.iter().for_each(|log| drop(log.wait_for_log("reading [s-")));
    stream.produce([Record::new("new")]);
    eventually("both have logged it", || {
        logs.iter().all(|log| crate::support::logged(log) == ["new"])
    });
}

#[test]
fn concurrency_shares_the_partitions_among_threads() {
    let stream = Stream::new(3);
    let dedup = stream
        .start("dedup-processor", &[&format!("{INPUT}.concurrency=3"), "--key-expression=payload"]);
    for partition in 0..3 {
        dedup.wait_for_log(&format!("reading [{}-{partition}]", stream.input));
    }
    stream.produce((0..900).map(|n| Record::new((n / 3).to_string()).on(n % 3)));
    assert_eq!(stream.settle().len(), 300);
    eventually("the threads' keys add up", || {
        dedup.metric(&["ferroflow_state_keys_in_memory"]) == 300.0
    });
}

#[test]
fn keys_headers_and_topics_follow_the_output_binding() {
    let stream = Stream::new(1);
    stream.produce([Record::new(r#"{"id":7}"#)
        .keyed("old")
        .with("X-Kept", "1")
        .with("x-secret", "2")
        .with("other", "3")]);
    let _app = start(
        &stream,
        &[
            format!("{KAFKA_OUTPUT}.messageKeyExpression='id-'+payload.id"),
            format!("{KAFKA_OUTPUT}.headerPatterns=!x-sec*,x-*"),
            format!("{KAFKA_OUTPUT}.topic.properties.retention.ms=86400001"),
            format!("{BINDER}.minPartitionCount=4"),
            format!("{BINDER}.autoAddPartitions=true"),
            format!("{KAFKA_INPUT}.dlqName={}", stream.topic("failed")),
            format!("{KAFKA_INPUT}.dlqPartitions=1"),
        ],
    );
    let record = stream.kafka.wait_for(&stream.output, 1).remove(0);
    assert_eq!(
        (record.key.unwrap(), record.headers),
        (b"id-7".to_vec(), vec![("X-Kept".into(), b"1".to_vec())])
    );
    assert_eq!(stream.kafka.setting(&stream.output, "retention.ms"), "86400001");
    assert_eq!(
        [&stream.input, &stream.output, &stream.topic("failed")]
            .map(|topic| stream.kafka.watermarks(topic).len()),
        [4, 4, 1]
    );
}

#[test]
fn with_dead_letters_off_a_bad_record_is_logged_whole() {
    let stream = Stream::new(1);
    stream.produce(["not json", "[1]"].map(Record::new));
    let splitter = stream.start("splitter-processor", &[&format!("{KAFKA_INPUT}.enableDlq=false")]);
    stream.kafka.wait_for(&stream.output, 1);
    assert_mentions(
        &splitter.stop().stderr,
        &[&format!("offset 0 of {}-0", stream.input), "\n  not json\n"],
    );
}

#[test]
fn a_transaction_id_prefix_turns_on_transactions() {
    let stream = Stream::new(1);
    stream.produce([Record::new("a")]);
    let _app = start(&stream, &[format!("{BINDER}.transaction.transactionIdPrefix=tx-")]);
    stream.kafka.wait_for(&stream.output, 1);
    assert_eq!(stream.kafka.end(&stream.output), 2, "the record and a commit marker");
}

#[test]
fn what_cannot_be_honoured_is_refused_or_named() {
    let check = |option: &str| ferroflow(&["check", ":a > splitter > :b", option], "");
    let sasl = format!("{BINDER}.configuration.security.protocol=SASL_SSL");
    for (options, words) in [
        (vec!["--splitter.file-markers=true".into()], "file mode"),
        (vec![format!("{INPUT}.headerMode=embeddedHeaders")], "embedded headers"),
        (
            vec!["--spring.cloud.stream.default.producer.header-mode=embeddedHeaders".into()],
            "embedded headers",
        ),
        (vec![format!("{KAFKA_INPUT}.autoRebalanceEnabled=false")], "static assignment"),
        (vec![format!("{KAFKA_OUTPUT}.useTopicHeader=true")], "useTopicHeader"),
        (vec![format!("{BINDER}.configuration.partitioner.class=x.Own")], "partitioner.class"),
        (vec![format!("{BINDER}.producer-properties.value.serializer=x.Avro")], "value.serializer"),
        (vec![format!("{BINDER}.configuration.bootstrap.servers=b")], "bootstrap.servers"),
        (vec!["--spring.kafka.ssl.bundle=b".into()], "ssl.bundle"),
        (
            vec![sasl.clone(), format!("{BINDER}.configuration.sasl.mechanism=OAUTHBEARER")],
            "OAUTHBEARER",
        ),
        (vec![sasl.clone(), format!("{BINDER}.jaas.options.keyTab=k")], "Kerberos"),
        (
            vec![sasl, format!("{BINDER}.configuration.ssl.truststore.location=missing.jks")],
            "missing.jks",
        ),
        (
            vec![
                format!("{BINDER}.configuration.security.protocol=SSL"),
                format!("{BINDER}.configuration.ssl.engine.factory.class=x"),
            ],
            "ssl.engine",
        ),
    ] {
        let refused = ferroflow(
            &[vec!["check", ":a > splitter > :b"], options.iter().map(String::as_str).collect()]
                .concat(),
            "",
        );
        assert_eq!(refused.code, Some(1), "{options:?}");
        assert_mentions(&refused.stderr, &[words]);
    }
    for (option, words) in [
        (format!("{BINDER}.requiredAcks=1"), "\"acks\" is ignored: it is always `all`"),
        (format!("{BINDER}.configuration.max.poll.records=5"), "max.poll.records"),
        (format!("{BINDER}.configuration.max.block.ms=5"), "max.block.ms"),
        (format!("{KAFKA_OUTPUT}.sync=true"), "producer.sync"),
    ] {
        assert_mentions(&check(&option).stdout, &["note: ", words, "is valid"]);
    }
    for silent in [
        format!("{BINDER}.configuration.fetch.max.wait.ms=5"),
        format!("{INPUT}.partitioned=true"),
        format!("{INPUT}.maxAttempts=1"),
    ] {
        assert!(check(&silent).stdout.starts_with("stream "), "{silent}");
    }
}

#[test]
fn only_the_admin_pauses_and_resumes_a_binding() {
    let stream = Stream::new(1);
    let change = |app: &Process, credentials: &str, state: &str| {
        let request = http()
            .post(app.url("/actuator/bindings/input"))
            .header("authorization", format!("Basic {credentials}"));
        request.send(format!(r#"{{"state":"{state}"}}"#)).unwrap().status().as_u16()
    };
    let (admin, other) = ("YWRtaW46czNjcmV0", "YWRtaW46b3RoZXI=");
    let unguarded = start(&stream, &[]);
    assert_eq!(change(&unguarded, admin, "PAUSED"), 403);
    unguarded.stop();

    let app = start(
        &stream,
        &["user=admin", "password=s3cret"]
            .map(|rest| format!("--spring.cloud.streamapp.security.admin-{rest}")),
    );
    stream.produce([Record::new("a")]);
    stream.kafka.wait_for(&stream.output, 1);
    assert_eq!((change(&app, other, "PAUSED"), change(&app, admin, "PAUSED")), (401, 204));
    let shown: serde_json::Value = serde_json::from_str(&app.get("/actuator/bindings").1).unwrap();
    assert_eq!(
        [&shown[0]["name"], &shown[0]["state"], &shown[1]["state"]],
        [&*stream.input, "paused", "running"]
    );
    std::thread::sleep(std::time::Duration::from_millis(500));
    stream.produce([Record::new("b")]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(stream.kafka.read(&stream.output).len(), 1);
    assert_eq!(change(&app, admin, "RESUMED"), 204);
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 2)), ["a", "b"]);
    assert_eq!(
        app.metric(&[
            "spring_integration_send_seconds_count",
            "name=\"input\"",
            "application_type=\"processor\""
        ]),
        2.0
    );
    assert!(!app.stop().stderr.contains("s3cret"));
}

#[test]
fn a_fused_stream_refuses_to_skip_what_separate_apps_have_left() {
    let stream = Stream::new(1);
    let between = stream.topic("splitter");
    stream.kafka.create(&between, 1, &[]);
    stream.kafka.produce(&between, [Record::new("left")]);
    let definition =
        format!("{} = :{} > splitter | transform > :{}", stream.name, stream.input, stream.output);
    let fused = || {
        Process::start(
            "ferroflow",
            &[
                "run",
                &definition,
                &stream.kafka.argument(),
                "--logging.structured.format.console=ecs",
            ],
        )
    };
    let refused = fused().wait();
    let last: serde_json::Value =
        serde_json::from_str(refused.stderr.lines().last().unwrap()).unwrap();
    assert_eq!((refused.code, &last["log"]["level"]), (Some(1), &"ERROR".into()));
    assert_mentions(last["message"].as_str().unwrap(), &[&between, "has not read"]);

    let separate = stream.deploy(
        "transform-processor",
        "transform",
        Some(&between),
        Some(&stream.output),
        &[],
    );
    stream.kafka.wait_for_group(&stream.name, &between);
    separate.stop();
    fused().wait_for_log("reading [s-");
}

#[test]
fn settings_that_suit_javas_defaults_do_not_clash_with_ours() {
    let stream = Stream::new(1);
    stream.produce([Record::new("a")]);
    let settings =
        ["request.timeout.ms=30000", "heartbeat.interval.ms=15000", "reconnect.backoff.ms=1500"]
            .map(|setting| format!("--spring.cloud.stream.kafka.binder.configuration.{setting}"));
    let options = settings.iter().map(String::as_str).chain(["--delivery=exactly-once"]);
    let _filter = stream.start("filter-processor", &Vec::from_iter(options));
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 1)), ["a"]);
}
