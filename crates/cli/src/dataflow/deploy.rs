//! `ferroflow deploy`.

use std::time::Duration;

use ferroflow_properties::value;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::deployment::{Deployment, Draft, is_kubernetes_name};
use super::destroy::destroy;
use super::server::{Address, Cause, Failure, Server};
use super::{CREDENTIALS_HELP, Patience, note, registry};

const SIGNATURE: &str = "Deployed by ferroflow";

#[derive(clap::Args)]
#[command(after_help = CREDENTIALS_HELP)]
pub struct Deploy {
    #[command(flatten)]
    address: Address,

    /// The stream's name, which its topics and its group are named after
    #[arg(long, value_parser = name)]
    name: String,

    /// A stream definition such as "http | splitter | log"
    stream: String,

    /// The prefix that the apps were registered with
    #[arg(long, default_value = "", hide_default_value = true, value_parser = super::prefix)]
    prefix: String,

    /// A deployment property, such as deployer.dedup.count=3
    #[arg(long = "property", value_name = "KEY=VALUE")]
    properties: Vec<String>,

    /// How long to wait for the stream to run
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = value::duration_in_seconds)]
    timeout: Duration,
}

/// What the server holds under a stream's name.
#[derive(Deserialize)]
struct Stored {
    description: Option<String>,
    status: Option<String>,
}

impl Deploy {
    pub fn run(self) -> Result<String, String> {
        let name = &*self.name;
        let draft = Draft::new(name, &self.stream, &self.prefix, &self.properties)?;
        let mut server = Server::at(self.address)?;
        server.conceal(draft.secrets.clone());
        let deployment = draft.resolve(&registry::list(&server)?)?;
        let description = describe(&deployment);

        let stored = match fetch(&server, name) {
            Err(failure) if failure.cause == Cause::NoSuchStream => None,
            result => Some(result?),
        };
        if let Some(stored) = stored {
            let was = stored.description.unwrap_or_default();
            if !was.starts_with(SIGNATURE) {
                return Err(format!(
                    "stream {name} exists, and `ferroflow deploy` did not create it: choose \
                     another name, or run `ferroflow destroy --name {name}` first"
                ));
            }
            let is_down = matches!(stored.status.as_deref(), Some("undeployed" | "failed"));
            if was == description && !is_down {
                wait(&server, name, self.timeout)?;
                return Ok(format!("stream {name} is deployed, and was left as it is\n"));
            }
            // An update cannot change the definition, and deploying again would use the server's
            // own rewrite of it, which loses quotes and groups.
            note(format_args!("replacing stream {name}"));
            destroy(&server, name)?;
        }

        let form =
            [("name", name), ("definition", &deployment.definition), ("description", &description)];
        server.change(Method::POST, &["streams", "definitions"], |request| request.form(&form))?;
        server.change(Method::POST, &["streams", "deployments", name], |request| {
            request.json(&deployment.properties)
        })?;
        wait(&server, name, self.timeout)?;
        Ok(format!("stream {name} is deployed\n"))
    }
}

/// The server rewrites and masks a definition, so only a digest can tell that it is the same.
fn describe(Deployment { definition, properties, uris }: &Deployment) -> String {
    let digest = blake3::hash(json!([definition, properties, uris]).to_string().as_bytes());
    format!("{SIGNATURE} ({})", &digest.to_hex()[..12])
}

fn fetch(server: &Server, name: &str) -> Result<Stored, Failure> {
    server.get(&["streams", "definitions", name], &[])
}

fn wait(server: &Server, name: &str, limit: Duration) -> Result<(), String> {
    let (patience, mut noted) = (Patience::of(limit), String::new());
    loop {
        let state = match fetch(server, name) {
            Ok(stored) => server.printable(stored.status.as_deref().unwrap_or("unknown")),
            Err(failure) if failure.cause == Cause::Unavailable && patience.pause() => continue,
            Err(failure) => return Err(failure.into()),
        };
        let has_failed = match &*state {
            "deployed" => return Ok(()),
            "failed" => true,
            // This also covers an app whose pod does not exist yet.
            "partial" => app_states(server, name).iter().any(|(_, state)| state == "failed"),
            _ => false,
        };
        if has_failed || !patience.pause() {
            let when = if has_failed { String::new() } else { format!(" after {limit:?}") };
            let apps = app_states(server, name).into_iter();
            let apps = String::from_iter(apps.map(|(app, state)| format!("\n  {app}: {state}")));
            return Err(format!(
                "stream {name} has the state `{state}`{when}; its apps' logs may say why{}",
                server.printable(&apps)
            ));
        }
        if state != noted {
            note(format_args!("stream {name}: {state}"));
            noted = state;
        }
    }
}

/// Each app's deployment and its state. This is detail, so a failure to get it gives none.
fn app_states(server: &Server, name: &str) -> Vec<(String, String)> {
    let reply: Value = server.get(&["runtime", "streams", name], &[]).unwrap_or_default();
    let applications = &reply["_embedded"]["streamStatusResourceList"][0]["applications"];
    let apps = applications["_embedded"]["appStatusResourceList"].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().map(String::from);
    apps.filter_map(|app| text(&app["deploymentId"]).zip(text(&app["state"]))).collect()
}

fn name(text: &str) -> Result<String, &'static str> {
    let advice = "begin with a letter, go on with letters, digits or `-`, and do not end with `-`";
    is_kubernetes_name(text).then(|| text.into()).ok_or(advice)
}
