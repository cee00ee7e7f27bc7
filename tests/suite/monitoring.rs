//! The dashboard and the alert rules, against apps that run with the chart's arguments.

use std::collections::BTreeSet;
use std::process::Command;

use ferroflow_tests::gdelt::Gdelt;
use ferroflow_tests::helm::values;
use ferroflow_tests::{Kafka, Process, Record, binary, eventually, repository, unique};
use regex::Regex;
use serde_json::Value;
use yaml_rust2::YamlLoader;

use crate::chart::Rendered;

fn queries() -> Vec<String> {
    let read = |name| std::fs::read_to_string(repository("charts/ferroflow/files").join(name));
    let dashboard: Value = serde_json::from_str(&read("dashboard.json").unwrap()).unwrap();
    let alerts = YamlLoader::load_from_str(&read("alerts.yaml").unwrap()).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets = panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let variables = dashboard["templating"]["list"].as_array().unwrap();
    let variables = variables.iter().filter(|variable| variable["type"] == "query");
    let groups = alerts[0]["groups"].as_vec().unwrap();
    let rules = groups.iter().flat_map(|group| group["rules"].as_vec().unwrap());
    (targets.map(|target| target["expr"].as_str()))
        .chain(variables.map(|variable| variable["query"].as_str()))
        .chain(rules.map(|rule| rule["expr"].as_str()))
        .map(|query| query.unwrap().to_owned())
        .collect()
}

/// The series that `query` selects and that no line of `scraped` has, with the labels that it uses.
fn missing_series(query: &str, scraped: &str) -> Vec<String> {
    let pattern = |text| Regex::new(text).unwrap();
    let query = pattern(r"\[.*?\]").replace_all(query, "");
    // Only functions, series and labels have an underscore in their names.
    let names = pattern(r"\b([a-z]+_\w+)(\(|\{.*?\})?");
    let groupings = pattern(r"by \(.*?\)|, \w+\)$");
    let grouped = Vec::from_iter(groupings.find_iter(&query).map(|found| found.as_str())).concat();
    let labels = grouped.split(['(', ')', ',', ' ']).filter(|word| !["", "by"].contains(word));
    let labels = BTreeSet::from_iter(labels.map(|label| format!("{label}=")));

    let query = groupings.replace_all(&query, "");
    let selectors =
        Vec::from_iter(names.captures_iter(&query).filter(|name| !name[0].ends_with('(')));
    assert!(!selectors.is_empty(), "no series in {query}");
    let exists = |name: &str, matchers: &str| {
        // A regular expression may match any value.
        let matchers = matchers.split(['{', '}', ',', ' ']).map(|it| it.split('~').next().unwrap());
        let parts = Vec::from_iter(matchers.chain(labels.iter().map(String::as_str)));
        let mut series = scraped.lines().filter(|line| line.split('{').next() == Some(name));
        series.any(|line| parts.iter().all(|part| line.contains(part)))
    };
    selectors
        .iter()
        .filter(|selector| !exists(&selector[1], selector.get(2).map_or("", |it| it.as_str())))
        .map(|selector| selector[0].to_owned())
        .collect()
}

fn gdelt_source_series() -> String {
    let feed = Gdelt::serve(Vec::new());
    let stream = format!("gdelt --query=news --url={}", feed.url);
    let source = Process::start("ferroflow", &["run", &stream, "--port=0"]);
    let scraped = source.get("/actuator/prometheus").1;
    scraped.split_inclusive('\n').filter(|line| line.starts_with("ferroflow_gdelt")).collect()
}

#[test]
fn every_series_and_label_that_they_use_exists() {
    let kafka = Kafka::shared();
    for mode in [&[][..], &["--fused"]] {
        let name = unique("s");
        let source = gdelt_source_series();
        let stream = format!("{name} = :{name}-in > dedup --key-expression=payload > :{name}-out");
        kafka.create(&format!("{name}-in"), 1, &[]);
        kafka.produce(&format!("{name}-in"), ["a", "a"].map(Record::new));
        let values = values(&[&[&stream, "--brokers", &kafka.address], mode].concat());
        let rendered = Rendered::of(&[&values]);
        let (program, mut arguments) = rendered.command(rendered.names("Deployment")[0]);
        arguments.retain(|argument| argument != "--server.port=8080");
        let app =
            Process::spawn(Command::new(binary(program)).args(arguments).arg("--server.port=0"));
        eventually("the repeat is dropped", || app.metric(&["outcome=\"filtered\""]) > 0.0);

        let scraped = app.get("/actuator/prometheus").1 + &source;
        for query in queries() {
            assert_eq!(missing_series(&query, &scraped), [""; 0], "{query}\n{scraped}");
        }
        for wrong in [
            "rate(ferroflow_record_total[1m])",
            "sum by (step, topic) (ferroflow_lag)",
            "ferroflow_records_total{outcome=\"lost\"}",
        ] {
            assert_eq!(missing_series(wrong, &scraped).len(), 1, "{wrong}");
        }
    }
}
