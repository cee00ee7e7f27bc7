//! From properties to a struct of options, and from the struct to metadata.

use ferroflow_properties::{Error, Group, Kind, OptionInfo};

use crate::fixture::Given::{self, *};
use crate::fixture::{APP, Emit, Options, SERVER, Server, assert_refused, load};

fn bind(given: &[Given]) -> Result<Options, Error> {
    load(given)?.bind(&APP)
}

#[test]
fn the_highest_source_wins_and_within_it_the_fullest_name() {
    let table: &[(&[Given], u64)] = &[
        (&[], 86_400),
        (&[Arg("--inactivityGap=1")], 1),
        (&[Json(r#"{"inactivity-gap":1}"#)], 1),
        (&[File("application.yml", "inactivity-gap: 1")], 1),
        (&[Env("GDELT_INACTIVITY-GAP", "1")], 1),
        (&[Env("INACTIVITY_GAP", "1")], 86_400),
        (&[Arg("--inactivity-gap=1"), Env("DEDUP_INACTIVITY_GAP", "2")], 1),
        (&[Override("inactivity-gap", "1"), Arg("--dedup.inactivity-gap=2")], 1),
        (&[Arg("--gdelt.inactivity-gap=1"), Arg("--inactivity-gap=2")], 1),
        (&[Arg("--dedup.inactivity-gap=1"), Arg("--gdelt.inactivity-gap=2")], 1),
    ];
    for (given, seconds) in table {
        assert_eq!(bind(given).unwrap().inactivity_gap.as_secs(), *seconds, "{given:?}");
    }
}

#[test]
fn booleans_and_enumerations_take_relaxed_spellings() {
    let defaults = bind(&[]).unwrap();
    assert_eq!(
        (defaults.apply_sequence, defaults.flush, defaults.emit),
        (true, false, Emit::First)
    );
    let options = bind(&[Arg("--apply-sequence=OFF"), Arg("--flush=yes")]).unwrap();
    assert_eq!((options.apply_sequence, options.flush), (false, true));
    assert!(bind(&[Arg("--flush")]).unwrap().flush);
    assert!(!bind(&[Arg("--flush=0")]).unwrap().flush);
    for spelling in ["on-close", "ON_CLOSE", "onClose "] {
        assert_eq!(bind(&[Override("emit", spelling)]).unwrap().emit, Emit::OnClose);
    }
}

#[test]
fn lists_come_by_commas_or_indexes() {
    let table: &[(&[Given], &[&str])] = &[
        (&[], &["*"]),
        (&[Arg("--cors.allowed-origins=a, -b")], &["a", "-b"]),
        (&[Arg("--cors.allowed-origins=a"), Arg("--cors.allowed-origins=b")], &["a", "b"]),
        (&[Arg("--cors.allowed-origins=")], &[]),
        (&[Env("DEDUP_CORS_ALLOWED_ORIGINS_0", "a")], &["a"]),
        (&[File("application.yml", "dedup.cors.allowedOrigins: ['a,b', c]")], &["a,b", "c"]),
        (&[File("application.yml", "dedup.cors.allowedOrigins: []")], &[]),
    ];
    for (given, expected) in table {
        assert_eq!(bind(given).unwrap().origins, *expected, "{given:?}");
    }
}

#[test]
fn text_is_kept_as_written() {
    for (written, expected) in [("--help", "--help"), (" , ", " , "), ("", ""), ("\"\"", "")] {
        let options = bind(&[Override("delimiters", written)]).unwrap();
        assert_eq!(options.delimiters.as_deref(), Some(expected));
    }
    assert_eq!(bind(&[Arg("--threshold=-1.5 ")]).unwrap().threshold, Some(-1.5));
}

#[test]
fn a_port_tells_its_short_name_and_ignores_service_links() {
    let table: &[(&[Given], u16, bool)] = &[
        (&[Arg("--port=1"), Env("SERVER_PORT", "2")], 1, true),
        (&[Arg("--port=1"), Arg("--server.port=2")], 2, false),
        (&[Env("PORT", "1")], 8080, false),
        (&[Env("SERVER_PORT", "tcp://10.0.0.1:80")], 8080, false),
        (&[Env("SERVER_PORT", "tcp://10.0.0.1:80"), File("application.yml", "port: 3")], 3, true),
    ];
    for (given, port, is_short) in table {
        let properties = load(given).unwrap();
        assert_eq!(properties.bind::<Server>(&SERVER).unwrap().port, *port, "{given:?}");
        assert_eq!(properties.is_set_by_short_name(&SERVER, "port"), *is_short, "{given:?}");
    }
    let properties = load(&[Arg("--port=1")]).unwrap();
    assert_eq!(properties.bind::<Server>(&SERVER.without_short_names()).unwrap().port, 8080);
}

#[test]
fn an_error_names_option_source_value_and_fix() {
    let table: &[(&[Given], &str)] = &[
        (
            &[Env("DEDUP_EMIT", "last")],
            "dedup.emit (set by DEDUP_EMIT in the environment) cannot be \"last\": \
             expected one of first, on-close",
        ),
        (
            &[Override("flush", "sure")],
            "dedup.flush (set by --flush in the stream definition) cannot be \"sure\": \
             expected true or false",
        ),
        (
            &[Json(r#"{"gdelt.threshold":"1,5"}"#)],
            "dedup.threshold (set by gdelt.threshold in SPRING_APPLICATION_JSON) cannot be \
             \"1,5\": expected a number, such as 12.5",
        ),
        (
            &[Arg("--expression=a"), Arg("--delimiters=b")],
            "dedup.expression (set by --expression in the arguments) cannot be used with \
             dedup.delimiters (set by --delimiters in the arguments): keep only one",
        ),
        (&[Arg("--emit")], "--emit in the arguments needs a value: write --emit=VALUE"),
    ];
    for (given, expected) in table {
        assert_eq!(bind(given).unwrap_err().to_string(), *expected);
    }
    for (port, cause) in [("eighty", "expected a whole number"), ("70000", "not in 0..=65535")] {
        assert_refused(load(&[Override("port", port)]).unwrap().bind::<Server>(&SERVER), cause);
    }
}

#[test]
fn a_missing_option_is_named() {
    #[derive(clap::Args)]
    struct One {
        #[arg(long)]
        query: String,
    }
    #[derive(clap::Args)]
    #[group(required = true)]
    struct Either {
        #[arg(long)]
        query: Option<String>,
        #[arg(long)]
        replay: Option<String>,
    }
    let nothing = load(&[]).unwrap();
    assert_refused(
        nothing.bind::<One>(&Group::of::<One>(&["gdelt"])),
        "gdelt.query is required: set it with --gdelt.query=VALUE",
    );
    assert_refused(
        nothing.bind::<Either>(&Group::of::<Either>(&["gdelt"])),
        "set --gdelt.query=VALUE or --gdelt.replay=VALUE",
    );
}

#[test]
fn options_describe_themselves() {
    use Kind::*;
    let options = APP.options();
    assert_eq!(
        options.iter().map(|option| (option.kind, option.default.as_deref())).collect::<Vec<_>>(),
        [
            (Text, Some("24h")),
            (Boolean, Some("true")),
            (Boolean, Some("false")),
            (List, Some("*")),
            (Text, None),
            (Text, None),
            (Text, Some("first")),
            (Number, None),
        ]
    );
    assert_eq!(options[0].description, "How long a key must be quiet.");
    assert_eq!(SERVER.options()[0].kind, Integer);
    let emit = OptionInfo {
        id: "dedup.emit".into(),
        short_name: "emit".into(),
        description: "Which record passes.\n\nThe others are dropped.".into(),
        default: Some("first".into()),
        allowed_values: vec!["first".into(), "on-close".into()],
        kind: Text,
        required: false,
    };
    for key in ["emit", "dedup.EMIT", "gdelt.emit"] {
        assert_eq!(APP.option_named(key).as_ref(), Some(&emit));
    }
    assert_eq!(APP.option_named("other.emit"), None);
}
