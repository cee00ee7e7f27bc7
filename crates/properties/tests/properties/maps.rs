//! Options that are set as `--option.NAME=VALUE`.

use ferroflow_properties::{Error, Group, value};

use crate::fixture::Given::{self, *};
use crate::fixture::{assert_refused, load};

#[derive(clap::Args)]
struct Options {
    #[arg(long, value_name = value::ENTRY, value_parser = value::entry::<u8>)]
    limits: Vec<(String, u8)>,
}

const GATE: Group = Group::of::<Options>(&["gate"]);

fn bind(given: &[Given]) -> Result<String, Error> {
    let properties = load(given)?;
    properties.refuse_unknown(&[&GATE])?;
    let Options { limits } = properties.bind(&GATE)?;
    Ok(Vec::from_iter(limits.iter().map(|(name, limit)| format!("{name}={limit}"))).join(" "))
}

#[test]
fn each_entry_is_decided_like_an_option_of_its_own() {
    let table: &[(&[Given], &str)] = &[
        (&[], ""),
        (&[File("application.yml", "gate:\n  limits:\n")], ""),
        (&[Arg("--limits.b=1"), Arg("--gate.limits.A.x=${NONE:2}")], "A.x=2 b=1"),
        (&[Arg("--limits.a-b=1"), Arg("--gate.limits.aB=2")], "aB=2"),
        (
            &[Override("limits.a", "1"), Arg("--gate.limits.a=2"), Json(r#"{"limits":{"b":3}}"#)],
            "a=1 b=3",
        ),
        (&[Env("GATE_LIMITS_A", "1"), Env("LIMITS_B", "2")], "a=1"),
    ];
    for (given, expected) in table {
        assert_eq!(bind(given).unwrap(), *expected, "{given:?}");
    }
}

#[test]
fn a_mistake_names_its_entry() {
    for (argument, expected) in [
        (
            "--limits.b=many",
            "gate.limits.b (set by --limits.b in the arguments) cannot be \"many\"",
        ),
        ("--limits.b", "--limits.b in the arguments needs a value"),
        ("--limits=1", "needs a name: write --limits.NAME=VALUE"),
        ("--limit.longest=1", "did you mean limits.NAME?"),
        ("--gate.limit.longest=1", "is not a known option"),
    ] {
        assert_refused(bind(&[Arg("--limits.a=1"), Arg(argument)]), expected);
    }
}

#[test]
fn entries_have_ids_of_their_own_and_secrets_are_masked() {
    assert_eq!(GATE.option_named("LIMITS.a-b").unwrap().id, "gate.limits.ab");
    let properties = load(&[Arg("--limits.a=1"), Arg("--limits.b=${TOKEN}"), Env("TOKEN", "2")]);
    assert_eq!(
        properties.unwrap().effective(&GATE).unwrap(),
        [("gate.limits.a", "1"), ("gate.limits.b", "******")]
            .map(|(id, it)| (id.into(), it.into()))
    );
}
