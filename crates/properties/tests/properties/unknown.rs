//! Which keys are mistakes, and which are someone else's.

use ferroflow_properties::{Error, Group, nearest};

use crate::fixture::Given::{self, *};
use crate::fixture::{APP, Options, SERVER, assert_refused, load};

fn check(given: &[Given]) -> Result<(), Error> {
    let http = Group::of::<Options>(&["http", "http.supplier"]);
    let log = Group::of::<Options>(&["log"]);
    load(given)?.refuse_unknown(&[&APP, &http, &log, &SERVER])
}

#[test]
fn mistakes_are_refused_with_the_nearest_name() {
    let table = [
        (
            Arg("--expresion=x"),
            "--expresion in the arguments is not a known option: did you mean expression?",
        ),
        (
            Override("gap", "1"),
            "stream definition is not a known option: did you mean inactivity-gap?",
        ),
        (Arg("--prot=1"), "did you mean port?"),
        (Arg("--colour=red"), "the options are inactivity-gap, apply-sequence, flush,"),
        (Arg("--group=g"), "the options are"),
        (Arg("--dedup.colour=red"), "the options are"),
        (Arg("--dedup.emit.more=x"), "did you mean dedup.emit?"),
        (Arg("--inactivity.gap=1"), "did you mean inactivity-gap?"),
        (Arg("--cors.allowed-origin=x"), "did you mean cors.allowed-origins?"),
        (Arg("--gdelt.inactivity-gpa=1"), "did you mean gdelt.inactivity-gap?"),
        (Arg("--http.supplier.emti=1"), "did you mean http.supplier.emit?"),
        (Arg("--http.supplier.colour=red"), "the options are"),
        (Arg("--log.file=out.log"), "the options are"),
        (Json(r#"{"dedup":{"emitt":"x"}}"#), "did you mean dedup.emit?"),
        (Json(r#"{"expresion":"x"}"#), "did you mean expression?"),
        (File("application.yml", "dedup:\n  flsh: on"), "application.yml is not a known option"),
    ];
    for (given, expected) in table {
        assert_refused(check(&[given]), expected);
    }
}

#[test]
fn options_and_the_keys_of_others_pass() {
    let table: &[&[Given]] = &[
        &[Arg("--INACTIVITY_GAP=1"), Arg("--gdelt.emit=x"), Arg("--port=1")],
        &[Arg("--dedup.cors.allowed-origins[0]=x")],
        &[Arg("--debug"), Arg("--INSTANCE_INDEX=1")],
        &[Arg("--server.sort=x"), Arg("--anything.else=x")],
        &[Arg("--gdelt.query=x"), Arg("--http.proxyHost=x")],
        &[Arg("--group=g"), Arg("--spring.cloud.dataflow.stream.name=news")],
        &[Env("HTTP_PROXY", "x"), Env("DEDUP_SERVICE_HOST", "x"), Env("DEDUP_EMITT", "x")],
        &[Json(r#"{"colour":"red"}"#)],
        &[File("application.properties", "colour=red\nlog.dir=/var/log")],
        &[File("application.yml", "dedup:\n  cors:\n    # allowed-origins: x")],
    ];
    for given in table {
        assert_eq!(check(given), Ok(()), "{given:?}");
    }
}

#[test]
fn only_a_plausible_name_is_suggested() {
    let apps = ["log", "http", "splitter", "dedup", "gdelt", "data-quality"];
    let table = [
        ("spliter", Some("splitter")),
        ("lgo", Some("log")),
        ("DataQuality", Some("data-quality")),
        ("deduplicate", Some("dedup")),
        ("quality", Some("data-quality")),
        ("jdbc", None),
        ("a", None),
        ("", None),
    ];
    for (name, expected) in table {
        assert_eq!(nearest(name, apps), expected, "{name}");
    }
}
