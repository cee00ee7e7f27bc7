use ferroflow_expression::{Expression, json};
use ferroflow_message::{HeadersBuf, Message, Origin};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn compile(source: &str) -> Expression {
    source.parse().unwrap_or_else(|error| panic!("{source}: {error}"))
}

/// The result as a payload, or the error.
fn show(source: &str, message: Message<'_>) -> String {
    match compile(source).evaluate(message) {
        Ok(value) => {
            String::from_utf8_lossy(&value.to_payload().unwrap_or(b"<null>".into())).into()
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn refusals_name_the_construct_and_its_position() {
    for (source, position, reason) in [
        ("", 1, "expected a value but found the end"),
        ("'é' + 'open", 7, "the string is not closed"),
        ("payload = 1", 9, "assignment"),
        ("payload.trim()", 9, "the method trim()"),
        ("payload.concat()", 9, "concat() with 0 arguments"),
        ("payload.?[true]", 9, "collection selection"),
        ("@bean", 1, "a bean reference"),
        ("${key}", 1, "placeholder"),
        ("#{payload}", 1, "template"),
        ("#xpath(payload)", 1, "#xpath"),
        ("1 + T(java.lang.Math).PI", 5, "T(Math)"),
        ("new java.util.Date()", 1, "new java.util.Date"),
        ("url", 1, "url is unknown"),
        ("3000000000", 1, "write 3000000000L"),
        ("{a:1,a:2}", 6, "the key a is repeated"),
        ("headers.kafka_groupId", 9, "the header kafka_groupId"),
        ("payload.split(payload)", 15, "the pattern must be one quoted string"),
        ("payload matches 'a(?=b)'", 17, "look-around"),
        ("payload matches '[a'", 17, "unclosed character class"),
        ("#jsonPath(payload,$.a)", 19, "the path must be one quoted string"),
        ("#jsonPath(payload,'$[''é''][0:4:2]')", 29, "a slice with a step"),
        ("#jsonPath(payload,'a.sum()')", 22, "the function sum()"),
        ("#jsonPath(payload,'$[?(@[?(@.a)])]')", 26, "a filter inside a filter"),
        (&"(".repeat(5000), 66, "nested more than 64 deep"),
        (&"!".repeat(5000), 66, "nested more than 64 deep"),
        (&format!("#jsonPath(payload,'$[?{}')", "(".repeat(5000)), 88, "more than 64 deep"),
        (&"1".repeat(10_001), 10_001, "longer than 10000 characters"),
    ] {
        let error = source.parse::<Expression>().unwrap_err();
        assert!(error.to_string().contains(reason), "{source:.40}: {error}");
        assert_eq!(error.position(), position, "{source:.40}: {error}");
    }
}

#[test]
fn results_keep_the_inputs_spelling_and_errors_quote_none_of_it() {
    let message = Message::new(br#"{"n": 1.10, "o": {"z": 1e3, "a": [ ]}, "s": "secret"}"#);
    for (source, expected) in [
        ("payload.n", "1.10"),
        ("'éa€'.replace('','-') + 'ééé'.replace('éé','e')", "-é-a-€-eé"),
        ("payload.n + 0", "1.1"),
        ("payload.o", r#"{"z": 1e3, "a": [ ]}"#),
        ("{z: payload.o, a: {payload.n, '\"'}}", r#"{"z":{"z":1e3,"a":[]},"a":[1.10,"\""]}"#),
        ("#jsonPath(payload,\"$['s','n']\")", r#"{"s":"secret","n":1.10}"#),
        ("{1.0 / 0}", r#"["Infinity"]"#),
        ("#jsonPath(payload,'$.url')", "the JSON has nothing at $.url"),
        ("payload.s.x", "invalid JSON at byte 0: expected a value"),
        ("payload.s > 1", "cannot compare text with a number"),
        ("new Integer(payload.s)", "expected a 32-bit integer, which the text is not"),
        ("payload.x.length()", "length() does not apply to null"),
    ] {
        assert_eq!(show(source, message), expected, "{source}");
    }
}

#[test]
fn a_payload_is_null_text_or_bytes() {
    assert_eq!(show("payload", Message::default()), "<null>");
    assert_eq!(
        show("#jsonPath(payload,'$')", Message::default()),
        "#jsonPath does not apply to null"
    );
    let (payload, not_utf8) = (compile("payload"), Message::new(b"\xff"));
    let value = payload.evaluate(not_utf8).unwrap();
    assert_eq!((value.as_str(), value.to_payload().as_deref()), (None, Some(&b"\xff"[..])));
}

#[test]
fn headers_include_what_spring_adds() {
    let mut headers = HeadersBuf::of_texts(&[("id", "own"), ("kafka_offset", "forged")]);
    headers.push_bytes("raw", b"\xff");
    let origin = Origin { topic: Some("t"), partition: 1, offset: 2 };
    let bare = Message { timestamp: 5, origin, ..Message::new(b"x") };
    let expected = concat!(
        r#"{"id":"own","raw":"/w==","contentType":"application/json","timestamp":5,"#,
        r#""kafka_receivedTimestamp":5,"kafka_receivedTopic":"t","kafka_receivedPartitionId":1,"#,
        r#""kafka_offset":2}"#
    );
    assert_eq!(show("headers", Message { headers: headers.as_headers(), ..bare }), expected);
    assert_eq!(show("headers['kafka_offset']", Message::new(b"x")), "<null>");

    let next = Message { origin: Origin { offset: 3, ..origin }, ..bare };
    assert_eq!(show("headers.id", bare), show("headers['id']", bare));
    assert_ne!(show("headers.id", bare), show("headers.id", next));
}

#[test]
fn results_are_bounded() {
    let megabyte = vec![b'x'; 1 << 20];
    for source in [
        "payload * 2147483647",
        "payload.replace('', payload)",
        "(payload * 3).split('')",
        &format!("payload{}", ".split(',').toString()".repeat(40)),
        &format!("{}payload{}", "#jsonPath(".repeat(40), ".split(','),'$').toString()".repeat(40)),
        &vec!["payload"; 17].join("+"),
        &format!("{{{}}}", vec!["payload"; 17].join(",")),
    ] {
        assert_eq!(show(source, Message::new(&megabyte)), "the result is larger than 16 MiB");
    }
}

#[test]
fn the_deepest_input_fits_a_threads_stack() {
    assert_eq!(show(&vec!["1"; 5000].join("+"), Message::default()), "5000");
    let document = format!("{}1{}", r#"[{"a":"#.repeat(500), "}]".repeat(500));
    let message = Message::new(document.as_bytes());
    let whole = "#jsonPath(payload,'$')";
    let nested = format!("{}{whole} == {whole}{}", "{".repeat(63), "}".repeat(63));
    assert!(show(&nested, message).contains("[true]"));
    assert_eq!(show(&format!("#jsonPath(payload,'${}')", ".*".repeat(1000)), message), "[1]");

    let arrays = format!("{}1{}", "[".repeat(1000), "]".repeat(1000));
    assert_eq!(show(&format!("'' + {whole}"), Message::new(arrays.as_bytes())), "1");
    let (value, mut key) = (json::parse(arrays.as_bytes()).unwrap(), Vec::new());
    value.write_key(&mut key);
    assert_eq!((key.len(), value.java_hash()), (2006, Ok(31 * 1000 + 1)));
}

/// Stored state depends on these bytes.
#[test]
fn the_key_format_is_stable() {
    let message = Message::new(br#"{"n":1.10, "s":"\u0031", "o": { "\u0061" : [ true, null ] }}"#);
    for (sources, expected) in [
        (&["1", "1L"][..], &b"d\0\0\0\x011"[..]),
        (&["payload.n"], b"d\0\0\0\x041.10"),
        (&["'1'", "payload.s", "'1'.bytes"], b"s\0\0\0\x011"),
        (&["payload.o", "{a: {true, null}}"], b"{s\0\0\0\x01a[tn]}"),
        (&["{'', false}"], b"[s\0\0\0\0f]"),
    ] {
        for source in sources {
            let mut key = Vec::new();
            compile(source).evaluate(message).unwrap().write_key(&mut key);
            assert_eq!(key, expected, "{source}");
        }
    }
}

/// Stored state depends on this text.
#[test]
fn the_canonical_form_is_stable() {
    for source in
        ["#jsonPath(payload,'$.url')+'''a '", " #jsonPath( payload , \"$.url\" )\n+ \"'a \""]
    {
        let expression = compile(source);
        assert_eq!(expression.canonical(), "# jsonPath ( payload , '$.url' ) + '''a '");
        assert_eq!(expression.to_string(), source);
    }
}

#[test]
fn the_whole_payload_is_recognised() {
    for source in [" (payload)", "#root.payload", "new String(payload)", "#jsonPath(payload,'$')"] {
        assert!(compile(source).is_whole_payload(), "{source}");
    }
    for source in ["payload.url", "'payload'", "payload + ''", "#jsonPath(payload,'$.*')"] {
        assert!(!compile(source).is_whole_payload(), "{source}");
    }
}

#[test]
fn bytes_hash_as_their_text_and_null_not_at_all() {
    let hash = |source| compile(source).evaluate(Message::default()).unwrap().java_hash().ok();
    assert_eq!((hash("'hello'.bytes"), hash("null")), (Some(99_162_322), None));
}

const CASES: &str = include_str!("spring/cases.jsonl");

proptest! {
    #![proptest_config(Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_expression_is_refused_within_its_text_or_runs(
        line in prop::sample::select(CASES.lines().collect::<Vec<_>>()),
        place: prop::sample::Index,
        damage in r#"[é😀'"\\()\[\]{}.?*$@!: 0-]{0,2}"#,
    ) {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let mut characters: Vec<_> = case["expression"].as_str().unwrap().chars().collect();
        let at = place.index(characters.len());
        characters.splice(at..=at, damage.chars());
        match String::from_iter(&characters).parse::<Expression>() {
            Ok(expression) => {
                let payload = r#"{"store":{"book":[{"t":"é","tags":[1]},2]},"nums":[1,2]}"#;
                _ = expression.evaluate(Message::new(payload.as_bytes()));
                let canonical = expression.canonical();
                prop_assert_eq!(compile(&canonical).canonical(), canonical);
            }
            Err(error) => prop_assert!(error.position() <= characters.len() + 1),
        }
    }
}
