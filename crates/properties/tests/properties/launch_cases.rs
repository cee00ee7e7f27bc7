//! What Data Flow 2.11.5 starts apps with, and what a Spring Boot app makes of it.

use serde_json::Value;

use crate::fixture::{Given, SERVER, load};
use ferroflow_properties::Group;

#[derive(clap::Args)]
struct Source {
    #[arg(long)]
    query: String,
    #[arg(long)]
    trigger_delay: String,
}

#[derive(clap::Args)]
struct Splitter {
    #[arg(long)]
    expression: String,
}

fn pairs(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    object.as_object().unwrap().iter().map(|(key, value)| (key.as_str(), value.as_str().unwrap()))
}

#[test]
fn every_recorded_launch_resolves_as_recorded() {
    let recorded: Value =
        serde_json::from_str(include_str!("../../../../tests/cases/launch-cases.json")).unwrap();
    let mut instances = 0;
    for case in recorded["cases"].as_array().unwrap() {
        for instance in case["instances"].as_array().unwrap() {
            let args = instance["argv"].as_array().unwrap();
            let env = pairs(&instance["env"]).chain(pairs(&recorded["service_link_examples"]));
            let given: Vec<_> =
                (args.iter().map(|argument| Given::Arg(argument.as_str().unwrap())))
                    .chain(env.map(|(name, value)| Given::Env(name, value)))
                    .chain(pairs(&instance["files"]).map(|(path, text)| Given::File(path, text)))
                    .collect();

            let properties = load(&given).unwrap();
            for (key, expected) in pairs(&instance["resolved"]) {
                let found = properties.get(key).unwrap();
                assert_eq!(found.as_deref(), Some(expected), "{key} in {}", case["id"]);
            }
            let app = match instance["label"].as_str().unwrap() {
                "splitter" => Group::of::<Splitter>(&["splitter"]),
                "dedup" => crate::fixture::APP,
                _ => Group::of::<Source>(&["gdelt"]),
            };
            properties.refuse_unknown(&[&app, &SERVER]).unwrap();
            instances += 1;
        }
    }
    assert!(instances >= 21, "only {instances} instances were found");
}
