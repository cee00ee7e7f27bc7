//! The manual's command, and the files of `examples/data-quality`.

use std::io::Write;
use std::process::Command;

use ferroflow_tests::helm::values;
use ferroflow_tests::{Process, binary, repository};

use crate::chart::Rendered;
use crate::support::assert_mentions;

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

fn try_on_samples(stream: &str) -> String {
    let mut process = Process::spawn(Command::new(binary("ferroflow")).args(["run", stream]));
    process.stdin().write_all(read("examples/data-quality/samples.jsonl").as_bytes()).unwrap();
    process.wait().success()
}

#[test]
fn the_manuals_line_prints_what_the_manual_says() {
    let page = read("docs/data-quality.md");
    let block = |language| {
        page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    let stream = block("sh").strip_prefix("cd examples/data-quality\nferroflow run \"").unwrap();
    let stream = stream.strip_suffix("\" < samples.jsonl\n").unwrap();
    let folder = repository("examples/data-quality/").display().to_string();
    let stream = ["--schema=", "--python="].iter().fold(stream.to_owned(), |stream, option| {
        stream.replace(option, &format!("{option}{folder}"))
    });
    assert_eq!(try_on_samples(&stream), block("json"));
    assert_eq!(try_on_samples(&stream.replace("check_reading", "validate_reading")), block("json"));
}

#[test]
fn the_example_values_mount_the_files_that_their_options_name() {
    let rendered = Rendered::of(&[&read("examples/data-quality/values.yaml")]);
    let pod = &rendered.spec("Deployment", "readings-gate")["template"]["spec"];
    assert_eq!(pod["volumes"][1]["configMap"]["name"].as_str(), Some("reading-rules"));
    let mount = pod["containers"][0]["volumeMounts"][1]["mountPath"].as_str().unwrap();

    let folder = repository("examples/data-quality").display().to_string();
    let arguments = rendered.command("readings-gate").1;
    let own =
        arguments.iter().filter(|it| !it.starts_with("--spring.") && !it.starts_with("--server."));
    let own = own.map(|argument| argument.replace(&format!("={mount}"), &format!("={folder}")));
    let checked =
        Process::spawn(Command::new(binary("ferroflow")).args(["check", "data-quality"]).args(own));
    assert_mentions(&checked.wait().success(), &["is valid"]);
}

#[test]
fn values_keep_each_named_rule_apart() {
    let stream = "s = :in > data-quality --rules.a='payload.a > 1' --rules.b=true | log";
    let values = values(&[stream, "--data-quality.rules.b=false", "--rules.c=true"]);
    let rendered = Rendered::of(&[&values]);
    let rules = |name| {
        Vec::from_iter(rendered.command(name).1.into_iter().filter(|it| it.contains("rules.")))
    };
    assert_eq!(
        rules("s-data-quality"),
        ["--rules.a=payload.a > 1", "--rules.b=true", "--rules.c=true"]
    );
    assert_eq!(rules("s-log"), [""; 0]);
}
