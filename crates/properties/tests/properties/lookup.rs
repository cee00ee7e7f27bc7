//! Sources, spellings, placeholders and maps.

use ferroflow_properties::{Launch, Properties, value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::Given::{self, *};
use crate::fixture::{APP, Options, assert_refused, get, load};

#[test]
fn each_source_beats_those_below_it() {
    let ranked = [
        (Override("a.b", "override"), "override"),
        (Arg("--a.b=argument"), "argument"),
        (Json(r#"{"a":{"b":"json"}}"#), "json"),
        (Env("A_B", "environment"), "environment"),
        (File("application.properties", "a.b=file"), "file"),
    ];
    for top in 0..ranked.len() {
        let given: Vec<_> = ranked[top..].iter().map(|(given, _)| *given).collect();
        assert_eq!(get(&given, "a.b").as_deref(), Some(ranked[top].1));
    }
}

#[test]
fn a_key_is_found_in_every_spelling_and_no_other() {
    let table = [
        (Arg("--out.contentType=v"), true),
        (Arg("--OUT.content_type=v"), true),
        (Env("OUT_CONTENTTYPE", "v"), true),
        (Env("OUT_CONTENT_TYPE", "v"), true),
        (Env("OUT_CONTENT-TYPE", "v"), true),
        (Env("out.contentType", "v"), true),
        (Json(r#"{"out":{"content-type":"v"}}"#), true),
        (Arg("--out.content.type=v"), false),
        (Arg("--out-content-type=v"), false),
        (Env("OUTCONTENT_TYPE", "v"), false),
        (Env("OUT_CONTENT_TYPE_X", "v"), false),
    ];
    for (given, is_found) in table {
        for key in ["out.content-type", "out.contentType"] {
            assert_eq!(get(&[given], key).is_some(), is_found, "{given:?}");
        }
    }
    assert_eq!(get(&[Env("LOGNAME", "root")], "log.name"), None);
}

#[test]
fn values_arrive_as_spring_gives_them() {
    let table: &[(&[Given], &str)] = &[
        (&[Arg("--k=a=b 'c'")], "a=b 'c'"),
        (&[Arg("--k=")], ""),
        (&[Arg("--k=\"\"")], ""),
        (&[Arg("--k=a"), Arg("--k=b")], "a,b"),
        (&[Override("k", "a"), Override("K", "b")], "b"),
        (&[Arg("--k[10]=c"), Arg("--k[2]=b"), Arg("--k[0]=a")], "a,b,c"),
        (&[Env("K_1", "b"), Env("K_0", "a")], "a,b"),
        (&[Arg("--k[0]=a"), Json(r#"{"k":["x","y"]}"#)], "a"),
        (&[Json(r#"{"k":[1,1.0,true]}"#)], "1,1.0,true"),
        (&[Json(r#"{"k":null}"#), Env("K", "below")], "below"),
        (&[Json(" "), Env("K", "below")], "below"),
        (&[Arg(r#"--spring.application.json={"k":"a"}"#), Json(r#"{"k":"b"}"#)], "a"),
        (&[Arg("--k=${a.b}/${A_B}"), Env("A_B", "x")], "x/x"),
        (&[Arg("--k=${K}"), Env("K", "x")], "x"),
        (&[Arg("--k=${no_proxy}"), Env("no_proxy", "a"), Env("NO_PROXY", "b")], "a"),
        (&[Arg("--k=${none:}")], ""),
        (&[Arg("--k=${none:http://h:1}")], "http://h:1"),
        (&[Arg("--k=${none:${none2:{\"a\":1}}}!")], "{\"a\":1}!"),
        (&[Arg("--k=${a.${b}}"), Arg("--b=c"), Arg("--a.c=${b}${b}")], "cc"),
        (&[Arg("--k=${a:${k}}"), Arg("--a=x")], "x"),
        (&[Arg("--k=${none} ${a}"), Arg("--a=x")], "${none} x"),
        (&[Arg("--k=\\${a} $.a ${a"), Arg("--a=x")], "${a} $.a ${a"),
    ];
    for (given, expected) in table {
        assert_eq!(get(given, "k").as_deref(), Some(*expected), "{given:?}");
    }
}

#[test]
fn bad_input_is_refused_with_the_fix() {
    let deep = format!("--k={}{}", "${x:".repeat(10_000), "}".repeat(10_000));
    let deep_json = format!("{}1{}", "{\"a\":".repeat(10_000), "}".repeat(10_000));
    let table: &[(&[Given], &str)] = &[
        (
            &[Arg("--port"), Arg("80")],
            "\"80\" is not an option: join it to its name, as in --port=",
        ),
        (&[Arg("-k=1")], "\"-k=1\" is not an option: write each option as --name=value"),
        (&[Arg("--")], "\"--\" is not an option"),
        (&[Arg("--=1")], "\"--=1\" is not an option"),
        (&[Arg("a\n\x1b[0m")], "\"a\\n\\u{1b}[0m\" is not an option"),
        (&[Arg("--k")], "--k in the arguments needs a value: write --k=VALUE"),
        (&[Arg("--k=${a}"), Env("A", "${k}")], "go round in a circle: k -> A -> k"),
        (&[Arg(&deep)], "the placeholders of --k in the arguments nest more than 32 deep"),
        (&[Json("[1]")], "SPRING_APPLICATION_JSON in the environment: it must be an object"),
        (&[Json("{\"a\":}")], "line 1 column 6"),
        (&[Json(&deep_json)], "recursion limit"),
    ];
    for (given, expected) in table {
        assert_refused(load(given).and_then(|properties| properties.get("k")), expected);
    }
}

#[test]
fn placeholders_that_multiply_are_refused_even_when_they_come_to_nothing() {
    for seed in ["", "text"] {
        let lines = (0..20).map(|n| format!("k{n}={}\n", format!("${{k{}}}", n + 1).repeat(10)));
        let text = format!("{}k20={seed}", lines.collect::<String>());
        let properties = load(&[File("application.properties", &text)]).unwrap();
        assert_refused(properties.get("k0"), "expand to more than 8 MiB");
    }
}

#[test]
fn a_map_merges_its_sources() {
    let properties = load(&[
        Arg("--kafka.consumerProperties.session.timeout.ms=${t}"),
        Arg("--kafka.consumer-properties[odd/key]=1"),
        Arg("--kafka.consumer-properties-not.x=1"),
        Env("T", "9000"),
        Env("KAFKA_CONSUMER_PROPERTIES_SASL_MECHANISM", "PLAIN"),
        File(
            "application.yml",
            "kafka.consumer-properties:\n  keyTab: k\n  sasl.Mechanism: low\n  session.timeout.ms: 1",
        ),
    ]);
    let map = properties.unwrap().map("kafka.consumer-properties").unwrap();
    assert_eq!(
        map.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>(),
        ["keyTab=k", "odd/key=1", "sasl.mechanism=PLAIN", "session.timeout.ms=9000"]
    );
}

#[test]
fn a_parse_error_names_key_source_value_and_cause() {
    let properties = load(&[Env("DLQ_ON", "maybe"), Env("DLQ_OFF", "no")]).unwrap();
    assert_eq!(properties.parse("dlq.off", value::boolean), Ok(Some(false)));
    assert_eq!(properties.parse("dlq.other", value::boolean), Ok(None));
    assert_refused(
        properties.parse("dlq.on", value::boolean),
        "dlq.on (set by DLQ_ON in the environment) cannot be \"maybe\": expected true or false",
    );
}

#[test]
fn no_error_shows_a_secret() {
    let table: &[(&[Given], &str)] = &[
        (&[Arg("--ssl.key-password=hunter2")], "ssl.key-password"),
        (&[Env("SASL_JAAS_CONFIG", "hunter2")], "sasl.jaas.config"),
        (&[Arg("--ssl.keystore.key=hunter2")], "ssl.keystore.key"),
        (&[Arg("--k=${a}"), Arg("--a=x${API_TOKEN}"), Env("API_TOKEN", "hunter2")], "k"),
        (&[Arg("--k=https://me:hunter2@localhost/")], "k"),
        (&[Arg("--spring.config.import=configtree:t/"), File("t/k", "hunter2")], "k"),
        (&[Arg("--password"), Arg("hunter2")], "k"),
        (&[Arg("-password=hunter2")], "k"),
        (&[Json("\"hunter2\"")], "k"),
        (&[File("application.yml", "hunter2")], "k"),
        (&[Arg("--spring.config.import=configserver:http://me:hunter2@localhost")], "k"),
    ];
    let quoting = |text: &str| Err::<(), _>(format!("{text} is bad"));
    for (given, key) in table {
        let error = load(given).and_then(|properties| properties.parse(key, quoting)).unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
    let properties = load(&[Arg("--key-expression=payload")]).unwrap();
    assert_refused(properties.parse("key-expression", quoting), "payload is bad");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_value_with_no_placeholder_reaches_its_option_unchanged(text in "[-=,'\\\\ {}:aé\n]{0,12}") {
        let properties = Properties::load(&Launch::of_args(&[&format!("--expression={text}")]))?;
        prop_assert_eq!(properties.bind::<Options>(&APP)?.expression, Some(text));
    }

    #[test]
    fn any_arguments_give_options_or_a_one_line_error(
        args in prop::collection::vec(
            "--(emit|flush|expression|dedup|cors.allowed-origins|İ|[.\\[\\]0-]){0,3}\
             (=(\\$\\{|\\}|emit|flush|[:,\\\\é\n1-]){0,8})?",
            0..4,
        )
    ) {
        let bound = Properties::load(&Launch { args, ..Launch::of_args(&[]) }).and_then(|it| {
            it.map("dedup")?;
            it.bind::<Options>(&APP)?;
            it.refuse_unknown(&[&APP])
        });
        if let Err(error) = bound {
            prop_assert_eq!(error.to_string().lines().count(), 1);
        }
    }
}

/// A search for each of the 60,000 placeholders would take minutes.
#[test]
fn a_repeated_placeholder_is_searched_for_once() {
    let mut pairs = vec![("z.z".to_owned(), "nearly zz".to_owned()); 20_000];
    pairs.extend([("a".into(), "${b}".repeat(300)), ("b".into(), "${zz}".repeat(200))]);
    let properties = Properties::load(&Launch::of_args(&[])).unwrap().with_overrides(&pairs);
    assert!(properties.get("a") == Ok(Some("${zz}".repeat(60_000))));
}
