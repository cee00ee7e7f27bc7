//! From a stream's text to the definition and the properties that the server is sent.

use std::collections::BTreeMap;

use ferroflow_dsl::{self as dsl, Argument, Destination, Role, point_at};
use ferroflow_properties::{Group, Launch, Properties, looks_secret};
use ferroflow_runtime::{STEP_GROUPS, STREAM_GROUPS};

use super::note;
use super::registry::Registration;
use super::values::{check_storable, escape_for_skipper, quote};
use crate::catalog::PACKAGED;

/// Skipper allows 58 characters for `<stream>-<app>-v`.
const MAX_NAMES_LENGTH: usize = 55;
const PROPERTY_PREFIXES: [&str; 4] =
    ["app.", "deployer.", "version.", "spring.cloud.dataflow.skipper."];
/// The platform's own are made for a JVM, and its readiness probe ignores the broker.
const DEPLOYER_DEFAULTS: [(&str, &str); 6] = [
    ("kubernetes.startupProbeDelay", "0"),
    ("kubernetes.readinessProbeDelay", "1"),
    ("kubernetes.readinessProbePeriod", "3"),
    ("kubernetes.readinessProbePath", "/actuator/health/readiness"),
    ("kubernetes.requests.cpu", "50m"),
    ("kubernetes.requests.memory", "32Mi"),
];

/// A stream that has passed every check that needs no server.
pub struct Draft<'a> {
    text: &'a str,
    stream: dsl::Stream,
    properties: BTreeMap<String, String>,
    pub secrets: Vec<String>,
}

pub struct Deployment {
    pub definition: String,
    pub properties: BTreeMap<String, String>,
    /// What each app's name stands for at present.
    pub uris: Vec<String>,
}

pub fn is_kubernetes_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !name.ends_with('-')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
}

impl<'a> Draft<'a> {
    pub fn new(name: &str, text: &'a str, prefix: &str, given: &[String]) -> Result<Self, String> {
        let text = crate::stream::trimmed(text);
        let mut stream =
            dsl::parse(text, None).map_err(|error| at(text, error.position, &error.to_string()))?;
        let mut secrets = Vec::new();
        let mut encode = |key: &str, value: &str, is_stored: bool| {
            let escaped = escape_for_skipper(value)?;
            if is_stored {
                check_storable(value)?;
            }
            if value.contains("$$") {
                note(format_args!("warning: in {key}, Kubernetes will turn each $$ into $"));
            }
            if looks_secret(key, value) {
                secrets.extend([escaped.clone(), value.to_owned()]);
            }
            Ok::<_, &str>(escaped)
        };

        for app in &mut stream.apps {
            if PACKAGED.iter().any(|ours| ours.names.contains(&&*app.name)) {
                // The label stays, and with it the names of the topics.
                app.name.insert_str(0, prefix);
            }
            check_names(name, app)?;
            for option in &mut app.options {
                option.value = encode(&option.name, &option.value, true)
                    .map_err(|reason| format!("--{} of `{}`: {reason}", option.name, app.label))?;
            }
        }
        check_group(&stream)?;

        let mut properties = BTreeMap::new();
        for property in given {
            let (key, value) = property.split_once('=').ok_or("write --property as KEY=VALUE")?;
            let encoded = check_key(key, &stream)
                .and_then(|()| Ok(encode(key, value, key.starts_with("app."))?))
                .map_err(|reason| format!("--property {key:?}: {reason}"))?;
            properties.insert(key.to_owned(), encoded);
        }
        Ok(Self { text, stream, properties, secrets })
    }

    /// Fits the stream to what the server's registry says that its apps are.
    pub fn resolve(mut self, registry: &[Registration]) -> Result<Deployment, String> {
        let mut uris = Vec::new();
        for app in &mut self.stream.apps {
            let registration =
                find(registry, app).map_err(|reason| at(self.text, app.position, &reason))?;
            uris.push(registration.uri.clone());
            let Some(ours) = registration.packaged_app() else { continue };
            let groups =
                Vec::from_iter([&ours.options].into_iter().chain(STEP_GROUPS).chain(STREAM_GROUPS));
            for option in &mut app.options {
                check_known(&option.name, &groups)
                    .map_err(|error| format!("in `{}`, {error}", app.label))?;
                // Only this spelling moves the probes and the Service, and only a server that
                // can read the metadata would supply it.
                if option.name == "port" {
                    option.name = "server.port".into();
                }
            }
            for (key, value) in DEPLOYER_DEFAULTS {
                if !self.properties.contains_key(&format!("deployer.*.{key}")) {
                    let key = format!("deployer.{}.{key}", app.label);
                    self.properties.entry(key).or_insert_with(|| value.into());
                }
            }
        }
        Ok(Deployment { definition: write(&self.stream), properties: self.properties, uris })
    }
}

/// The stream's text is shown only if it seems to hold no secret.
fn at(text: &str, position: usize, reason: &str) -> String {
    let mut options = text.split("--").filter_map(|option| option.split_once('='));
    match options.any(|(key, value)| looks_secret(key, value)) {
        true => format!("{reason} (at byte {position} of the stream)"),
        false => format!("{reason}\n{}", point_at(text, position)),
    }
}

fn check_names(stream: &str, app: &dsl::App) -> Result<(), String> {
    let dsl::App { name, label, .. } = app;
    if !is_kubernetes_name(&format!("{stream}-{label}")) {
        return Err(format!("`{label}` cannot name a pod: use a label of letters, digits and `-`"));
    }
    match [name, label].into_iter().find(|it| stream.len() + it.len() > MAX_NAMES_LENGTH) {
        Some(long) => Err(format!(
            "`{stream}` and `{long}` have more than {MAX_NAMES_LENGTH} characters between them: \
             shorten one"
        )),
        None => Ok(()),
    }
}

/// The server would store `label --group=g: app`, which it cannot parse.
fn check_group(stream: &dsl::Stream) -> Result<(), String> {
    let has_group = stream.source.iter().flat_map(|it| &it.options).any(|it| it.name == "group");
    match stream.apps.first() {
        Some(dsl::App { name, label, .. }) if has_group && name != label => Err(format!(
            "Data Flow cannot store --group before an app with a label or a prefix: write the \
             app as just `{name}`"
        )),
        _ => Ok(()),
    }
}

/// The server ignores a key whose label is not in the stream.
fn check_key(key: &str, stream: &dsl::Stream) -> Result<(), String> {
    if key.contains(|it: char| !it.is_ascii_graphic() || matches!(it, '"' | '\\')) {
        return Err("a key cannot hold a blank, a quote or a backslash".into());
    }
    let prefix = (PROPERTY_PREFIXES.into_iter().find(|prefix| key.starts_with(prefix)))
        .ok_or_else(|| format!("a key begins with one of {}", PROPERTY_PREFIXES.join(" ")))?;
    let labels = Vec::from_iter(stream.apps.iter().map(|app| &*app.label));
    let label = key[prefix.len()..].split('.').next().unwrap_or_default();
    match prefix.starts_with("spring.") || label == "*" || labels.contains(&label) {
        true => Ok(()),
        false => Err(format!("after `{prefix}` comes `*` or one of {}", labels.join(", "))),
    }
}

/// Values are left to the app, since they may name variables and files of its pod.
fn check_known(option: &str, groups: &[&Group]) -> Result<(), ferroflow_properties::Error> {
    let alone = [(option.to_owned(), String::new())];
    Properties::load(&Launch::of_args(&[]))?.with_overrides(&alone).refuse_unknown(groups)
}

fn find<'a>(registry: &'a [Registration], app: &dsl::App) -> Result<&'a Registration, String> {
    let kind = match app.role {
        Role::Source => "source",
        Role::Processor => "processor",
        Role::Sink => "sink",
        Role::Unbound => "app",
    };
    let name = &app.name;
    let mut named = registry.iter().filter(|it| it.default_version && it.name == *name);
    named.clone().find(|it| it.kind == kind).ok_or_else(|| match named.next() {
        Some(_) => format!(
            "`{name}` is not registered with the type `{kind}`, which this place needs: in Data \
             Flow, a stream leads from a source or a :topic to a sink or a :topic"
        ),
        None => format!("`{name}` is not registered: run `ferroflow register`, and mind --prefix"),
    })
}

fn write(stream: &dsl::Stream) -> String {
    let options = |options: &[Argument]| -> String {
        options.iter().map(|it| format!(" --{}={}", it.name, quote(&it.value))).collect()
    };
    let topic = |topic: &Destination| format!(":{}{}", topic.name, options(&topic.options));
    let app = |app: &dsl::App| {
        let label = if app.label == app.name { String::new() } else { format!("{}: ", app.label) };
        format!("{label}{}{}", app.name, options(&app.options))
    };
    let is_list = stream.apps.iter().any(|app| app.role == Role::Unbound);
    let apps =
        Vec::from_iter(stream.apps.iter().map(app)).join(if is_list { " || " } else { " | " });
    let parts = [stream.source.as_ref().map(topic), Some(apps), stream.sink.as_ref().map(topic)];
    Vec::from_iter(parts.into_iter().flatten()).join(" > ")
}
