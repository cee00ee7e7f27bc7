//! Keys and modes, with no broker.

use std::io::Write;

use ferroflow_tests::sorted;

use crate::support::{assert_mentions, dead_letter, lines};

/// Which of `keys` pass, as the values of a member `k`.
fn passing(options: &str, keys: &[&str]) -> Vec<usize> {
    let input: String = keys
        .iter()
        .enumerate()
        .map(|(index, key)| format!("{{\"n\":{index},\"k\":{key}}}\n"))
        .collect();
    let passed =
        lines(&format!("dedup --key-expression=#jsonPath(payload,'$.k') {options}"), input);
    passed.iter().map(|line| line[5..].split(',').next().unwrap().parse().unwrap()).collect()
}

fn passing_texts(normalize: &str, texts: &[&str]) -> Vec<usize> {
    let keys = Vec::from_iter(texts.iter().map(|text| serde_json::json!(text).to_string()));
    passing(&format!("--normalize={normalize}"), &Vec::from_iter(keys.iter().map(String::as_str)))
}

#[test]
fn keys_are_compared_by_type_and_value() {
    let keys = [
        "1",
        "\"1\"",
        "1",
        r#""\u0031""#,
        "true",
        "\"true\"",
        "[1, 2]",
        "[1,2]",
        "12345678901234567890123",
        "12345678901234567890124",
    ];
    assert_eq!(passing("", &keys), [0, 1, 4, 5, 6, 8, 9]);
}

#[test]
fn any_expression_can_be_the_key() {
    let input = "{\"a\":\"x\",\"b\":1}\n{\"b\":1,\"a\":\"X\"}\n{\"a\":\"x\",\"b\":2}";
    assert_eq!(lines("dedup --key-expression={payload.a.toLowerCase(),payload.b}", input).len(), 2);
}

#[test]
fn a_record_with_no_key_is_a_bad_record() {
    for input in [r#"{"title":"t"}"#, r#"{"url":null}"#, r#"{"url":""}"#, "plain text"] {
        assert_mentions(&dead_letter("dedup", input), &["key-expression", "$.url"]);
    }
    dead_letter("dedup --key-expression={payload.x,payload.y}", "{}");
}

#[test]
fn urls_fold_only_where_they_name_one_page() {
    let same = [
        "https://example.org/a?id=1&p=2",
        "HTTP://WWW.Example.ORG:80/a/?id=1&p=2#top",
        "https://example.org:443/a?utm_source=x&id=1&fbclid=y&p=2&UTM_Medium=z",
    ];
    assert_eq!(passing_texts("url", &same), [0]);
    let distinct = [
        "https://example.org/a",
        "https://example.org/A",
        "https://example.org/a?id=1",
        "https://example.org/a?id=2",
        "https://example.org:8443/a",
        "https://www2.example.org/a",
        "ftp://example.org/a",
        "example.org/a",
    ];
    assert_eq!(passing_texts("url", &distinct).len(), distinct.len());
}

#[test]
fn texts_fold_in_every_script_and_short_ones_always_pass() {
    for (first, second, is_same) in [
        ("Council backs a sea-wall, at last!", "  COUNCIL BACKS A SEA - WALL , AT LAST", true),
        ("Die Straße bleibt „weiter“ gesperrt", "DIE STRASSE BLEIBT WEITER GESPERRT", true),
        ("Новый закон — принят вчера в Думе", "НОВЫЙ ЗАКОН ПРИНЯТ «ВЧЕРА» В ДУМЕ", true),
        ("Νέος νόμος για τους δρόμους", "ΝΈΟΣ ΝΌΜΟΣ ΓΙΑ ΤΟΥΣ ΔΡΌΜΟΥΣ", true),
        (
            "市议会通过了新的海堤方案，预计明年开工建设。",
            "市议会通过了新的海堤方案 , 预计明年开工建设",
            true,
        ),
        ("Le café ferme ses portes demain", "Le cafe\u{301} ferme ses portes demain", true),
        ("सरकार ने नया कानून पारित किया।", "सरकार ने नया कानून पारित किया", true),
        ("सरकार ने नया काम शुरू किया है", "सरकार ने नया कम शुरू किया है", false),
        ("Prices are up by 1.5% this year", "Prices are up by 1 . 5% this year", true),
        ("Prices are up by 1.5% this year", "Prices are up by 15% this year", false),
        ("Twenty characters ok", "Twenty characters ok", true),
        ("Nineteen characters", "Nineteen characters", false),
        ("", "", false),
    ] {
        assert_eq!(
            passing_texts("text", &[first, second]).len(),
            if is_same { 1 } else { 2 },
            "{first} / {second}"
        );
    }
}

#[test]
fn the_end_of_the_input_closes_sessions_that_no_state_would_keep() {
    let stream = "dedup --key-expression=payload --emit=close --inactivity-gap=1h | log --expression=payload+headers.dedup_count";
    let logged = lines(stream, "a\nb\na\na");
    assert_eq!(sorted(logged.iter().map(|line| line.rsplit(' ').next().unwrap())), ["a3", "b1"]);
}

#[test]
fn state_past_max_memory_gives_the_same_answer() {
    let mut random = fastrand::Rng::with_seed(7);
    let input: String = (0..400_000).map(|n| format!("{n}\n{}\n", random.usize(..=n))).collect();
    let passed =
        lines("dedup --key-expression=payload --inactivity-gap=never --max-memory=2MB", input);
    assert!(passed.iter().map(|line| line.parse::<usize>().unwrap()).eq(0..400_000));
}

#[test]
fn a_steady_flow_of_bad_records_or_repeats_does_not_hold_sessions_open() {
    let close = "dedup --key-expression=payload.k --emit=close --inactivity-gap=300ms";
    for (stream, filler) in [
        (close.to_owned(), "{}"),
        (format!("a: dedup --key-expression=payload | {close}"), r#"{"k":1}"#),
    ] {
        let mut process = ferroflow_tests::Process::start("ferroflow", &["run", &stream]);
        let mut stdin = process.stdin();
        writeln!(stdin, r#"{{"k":1}}"#).unwrap();
        ferroflow_tests::eventually("the session closes", || {
            writeln!(stdin, "{filler}").is_ok() && !process.stdout().is_empty()
        });
    }
}
