use ferroflow_tests::ferroflow;

use crate::support::{assert_mentions, dead_letter, lines};

const INPUT: &str = "{\"t\":104.90,\"id\":\"a\"}\n{\"t\":105.10}";

#[test]
fn filter_passes_the_input_itself_and_transform_the_value() {
    assert_eq!(lines("filter", INPUT).len(), 2);
    assert_eq!(lines("filter --expression='payload.t > 105'", INPUT), [r#"{"t":105.10}"#]);
    assert_eq!(lines("transform --expression=payload.t", INPUT), ["104.90", "105.10"]);
    assert_eq!(lines("transform --expression=payload.id", INPUT), ["a"]);
    assert_eq!(
        lines("transform --expression={hot:payload.t.toString().length()}", "{\"t\":\"x\"}"),
        [r#"{"hot":1}"#]
    );
    assert_mentions(
        &dead_letter("filter --expression=payload.t", "{\"t\":1}"),
        &["neither true nor false"],
    );
}

#[test]
fn the_prefixes_of_every_generation_are_read() {
    for (app, prefixes, value, expected) in [
        ("filter", &["filter", "filter.function"][..], "false", ""),
        ("transform", &["transformer", "spel.function"], "'x'", "x\n"),
        ("log", &["log", "log.consumer"], "'x'", " : x\n"),
    ] {
        for prefix in prefixes {
            let stdout =
                ferroflow(&["run", app, &format!("--{prefix}.expression={value}")], "input").stdout;
            assert!(stdout.ends_with(expected) && !stdout.contains("input"), "{prefix}: {stdout}");
        }
    }
    assert_mentions(
        &ferroflow(&["check", "http | log", "--http.supplier.path-pattern=/{a:(}"], "").stderr,
        &["path-pattern"],
    );
}
