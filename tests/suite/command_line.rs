use std::io::Write;
use std::process::Command;

use ferroflow::catalog::PACKAGED;
use ferroflow_runtime::VERSION;
use ferroflow_tests::{Process, binary, eventually, ferroflow, repository};

use crate::support::{assert_mentions, lines};

#[test]
fn check_and_run_refuse_the_same_mistakes_and_say_where() {
    for (stream, parts) in [
        ("splitter |", &["splitter |\n", "          ^"][..]),
        ("http | spliter | log", &["did you mean `splitter`?", "\n       ^"]),
        ("dedup --inactivty-gap=5", &["inactivity-gap", "\n      ^"]),
        ("dedup --inactivity-gap=soon", &["dedup.inactivity-gap", "\"soon\"", "`never`"]),
        ("dedup --emit=close", &["finite `inactivity-gap`"]),
        ("dedup --expire-after=1h --inactivity-gap=1h", &["cannot be used with"]),
        ("dedup --state-dir=x", &["whole stream's"]),
        ("splitter --expression=payload.(", &["splitter.expression", "position"]),
        ("dedup --key-expression=1", &["the same for every record"]),
        (":a > :a", &["its own output"]),
        ("http --bearer-token hunter2 | log", &["--bearer-token ******* | log"]),
        ("http --bearer-tokn=hunter2 | log", &["--bearer-tokn=******* | log"]),
        ("log --spring.cloud.stream.kafka.binder.broker=b", &["`brokers`"]),
        (":a > log --spring.cloud.stream.bindings.input.destinaton=b", &["`destination`"]),
        ("data-quality", &["value-threshold", "required"]),
        ("http || log", &["`||`", "join them with `|`"]),
        ("log | splitter", &["`log` is a sink"]),
        (":in > http", &["`http` is a source"]),
        (":eu/* > log", &["cannot name a Kafka topic"]),
        ("gdelt | log", &["`query`"]),
        ("log --max-rate-per-partition=0", &["max-rate-per-partition", "\"0\"", "leave it out"]),
        ("http --spring.cloud.streamapp.security.enabled=true | log", &["`bearer-token`"]),
        ("http --server.ssl.key-store=k.p12 | log", &["server.ssl", "ingress"]),
        (
            "http --spring.cloud.function.definition='httpSupplier|filterFunction' | log",
            &["`| filter`"],
        ),
        ("gdelt --replay=nowhere | log", &["nowhere", "No such file"]),
        ("http | dedup --emit=close --inactivity-gap=5 | log", &["--state-dir or --brokers"]),
    ] {
        for command in ["check", "run"] {
            let refused = ferroflow(&[command, stream], "");
            assert_eq!(refused.code, Some(1), "{command} {stream}");
            assert_mentions(&refused.stderr, parts);
        }
    }
}

#[test]
fn check_needs_no_broker() {
    let checked = ferroflow(&["check", "news = :a > dedup > :b", "--brokers", "127.0.0.1:1"], "");
    assert_eq!((checked.code, &*checked.stdout), (Some(0), "stream news is valid\n"));
}

#[test]
fn a_derived_name_follows_topics_and_labels_and_not_options() {
    let name = |stream| ferroflow(&["check", stream], "").stdout;
    assert_eq!(name(":a > dedup > :b"), name(":a > dedup --inactivity-gap=5 > :b"));
    let others =
        [":a > dedup > :c", ":c > dedup > :b", ":a > x: dedup > :b", ":a --group=g > dedup > :b"];
    assert!(others.iter().all(|other| name(other) != name(":a > dedup > :b")));
}

#[test]
fn apps_and_help_list_the_options() {
    assert_mentions(
        &ferroflow(&["apps"], "").stdout,
        &["gdelt ", "http ", "splitter ", "dedup ", "data-quality ", "log "],
    );
    let option = ["--emit=first|close", "dedup.emit", "Default: first"];
    assert_mentions(&ferroflow(&["apps", "gdelt-kstreams-dedup-filter"], "").stdout, &option);
    assert_mentions(&Process::start("dedup-processor", &["--help"]).wait().stdout, &option);
    assert_mentions(
        &ferroflow(&["run", "--help"], "").stdout,
        &["--whole-input", "--brokers", "--name"],
    );
}

#[test]
fn each_binary_tells_its_version_and_its_metadata() {
    for name in PACKAGED.map(|app| app.binary()) {
        let answer = |flag| Process::start(&name, &[flag]).wait().success();
        assert_eq!(answer("--version"), format!("{name} {VERSION}\n"));
        let committed = std::fs::read_to_string(repository(&format!("metadata/{name}.json")));
        assert_eq!(answer("--metadata"), committed.unwrap());
    }
    assert_eq!(ferroflow(&["--version"], "").stdout, format!("ferroflow {VERSION}\n"));
}

#[test]
fn bash_completes_commands_flags_and_apps() {
    for (line, completed) in
        [("dea", "dead-letters"), ("run --whole", "--whole-input"), ("apps win", "window-count")]
    {
        let script = format!(
            r#"source <("$0" completions bash); COMP_WORDS=(ferroflow {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _ferroflow ferroflow "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; printf %s "${{COMPREPLY[@]}}""#
        );
        let shell =
            Process::spawn(Command::new("bash").args(["-c", &script]).arg(binary("ferroflow")));
        assert_eq!(shell.wait().success(), completed);
    }
}

#[test]
fn a_binary_refuses_a_misspelt_key_and_an_anonymous_keyed_app() {
    let refusal = |args: &[&str]| Process::start("dedup-processor", args).wait();
    assert_mentions(&refusal(&["--dedup.inactivity-gaps=1"]).stderr, &["dedup.inactivity-gap"]);
    let anonymous = refusal(&[]);
    assert_eq!(anonymous.code, Some(1));
    assert_mentions(
        &anonymous.stderr,
        &["anonymous group", "spring.cloud.stream.bindings.input.group"],
    );
}

#[test]
fn input_as_people_save_it_gives_the_same_lines() {
    for input in [
        "[1]\n[2]\n",
        "\u{feff}[1]\r\n\r\n  \r\n[2]",
        "\n\n[1]\n[2]\n\n",
        "\u{feff}[1]\n\u{feff}\n[2]",
    ] {
        assert_eq!(lines("splitter", input), ["1", "2"]);
    }
    assert_eq!(
        lines("bridge", "{ \"a b\" : [ 1.10 ] }\n  text  \n[ not json ]"),
        [r#"{"a b":[1.10]}"#, "  text  ", "[ not json ]"]
    );
}

#[test]
fn what_would_silently_go_astray_is_refused() {
    assert_mentions(&ferroflow(&["run", "bridge"], b"\xff\xfea\0\n\0").stderr, &["UTF-16"]);
    assert_mentions(&ferroflow(&["run", "bridge"], "a\rb\r").stderr, &["CR alone"]);
    for (option, words) in [
        ("--app.dedup.emit=close", "on the app"),
        ("--app.*.emit=close", "after the quotes"),
        ("--brokers=", "is empty"),
        ("--brokers=${UNSET}", "placeholder"),
        ("--state-dir=~/s", "$HOME"),
    ] {
        assert_mentions(&ferroflow(&["check", "dedup", option], "").stderr, &[words]);
    }
    let mut unsent = Process::start("ferroflow", &["run", "bridge > :t", "--brokers=127.0.0.1:1"]);
    unsent.stdin().write_all(b"line\n").unwrap();
    unsent.wait_for_log("waiting for Kafka");
    unsent.signal(ferroflow_tests::Signal::TERM);
    assert_eq!(unsent.wait().code, Some(1));
}

#[test]
fn a_document_over_several_lines_needs_whole_input() {
    let document = "[\n  {\"a\": 1},\n  2\n]\n";
    assert_mentions(&ferroflow(&["run", "splitter"], document).stderr, &["--whole-input"]);
    assert_eq!(ferroflow(&["run", "--whole-input", "splitter"], document).stdout, "{\"a\":1}\n2\n");
}

#[test]
fn a_dead_letter_has_its_line_number_and_the_run_goes_on() {
    let finished = ferroflow(
        &["run", "splitter | gate: data-quality --value-threshold=1"],
        "[{}]\n\n[7,{}]\n[{}]",
    );
    assert_eq!((finished.code, finished.stdout.lines().count()), (Some(1), 3));
    assert_mentions(&finished.stderr, &["dead letter from gate, line 3", "\n  7\n"]);
}

#[test]
fn lines_pass_as_they_come_and_no_port_is_opened() {
    let mut process = Process::start("ferroflow", &["run", "splitter"]);
    let mut stdin = process.stdin();
    stdin.write_all(b"[1]\n[2").unwrap();
    eventually("the first line is through", || process.stdout() == "1\n");
    assert_eq!(process.stop().stderr, "");
}

#[test]
fn a_logged_payload_cannot_forge_a_line() {
    let logged =
        lines("splitter | log --name=audit --level=WARN", r#"["a\nINFO forged \u001b[2J"]"#);
    assert_eq!(logged.len(), 1);
    assert_mentions(&logged[0], &["Z  WARN ", r"audit : a\nINFO forged \u{1b}[2J"]);
}
