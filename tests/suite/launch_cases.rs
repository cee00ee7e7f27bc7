//! What each app makes of the arguments, environment and files that Data Flow gave.

use std::collections::BTreeMap;

use ferroflow::catalog;
use ferroflow_properties::Launch;
use ferroflow_runtime::Plan;
use serde_json::Value;

use crate::support::launch_cases;

/// Recorded keys that decide what an app does, where they are not its own options.
const BINDINGS: [&str; 7] = [
    "destination",
    ".group",
    "brokers",
    "server.port",
    "stream.name",
    "partitionKeyExpression",
    "partitionCount",
];

fn pairs(object: &Value) -> Vec<(String, String)> {
    let pair = |(key, value): (&String, &Value)| (key.clone(), value.as_str().unwrap().into());
    object.as_object().unwrap().iter().map(pair).collect()
}

#[test]
fn every_recorded_launch_gives_the_recorded_options_and_bindings() {
    let (recorded, mut compared) = (launch_cases(), 0);
    let cases = recorded["cases"].as_array().unwrap();
    for instance in cases.iter().flat_map(|case| case["instances"].as_array().unwrap()) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in pairs(&instance["files"]) {
            let path = root.path().join(&path[1..]);
            std::fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| std::fs::write(path, text))
                .unwrap();
        }
        let foreign = [
            ("HTTP_PROXY", "http://proxy:3128"),
            ("SERVER_PORT", "tcp://10.0.0.1:80"),
            ("DEDUP_SERVICE_HOST", "x"),
        ];
        let mut env = [pairs(&instance["env"]), pairs(&recorded["service_link_examples"])].concat();
        env.extend(foreign.map(|(name, value)| (name.into(), value.into())));
        let args = serde_json::from_value(instance["argv"].clone()).unwrap();
        let launch =
            Launch { args, env, working_dir: root.path().join("app"), root: root.path().into() };

        let app = catalog::find(instance["label"].as_str().unwrap()).unwrap();
        let settings = BTreeMap::from_iter(Plan::standalone(app, &launch).unwrap().settings());
        for (key, value) in pairs(&instance["resolved"]) {
            let is_binding = BINDINGS.iter().any(|end| key.ends_with(end))
                && !key.starts_with("management")
                && !key.contains("application");
            let Some(key) = app
                .options
                .option_named(&key)
                .map(|option| option.id)
                .or(is_binding.then_some(key))
            else {
                continue;
            };
            assert_eq!(
                settings.get(&key).map(String::as_str),
                Some(value.trim_start_matches("PLAINTEXT://")),
                "{key}"
            );
            compared += 1;
        }
    }
    assert!(compared >= 23 * 5, "only {compared} values were compared");
}
