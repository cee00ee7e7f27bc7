//! From a stream's text and a command line to what the engine runs.

use ferroflow_app::{App, Shape};
use ferroflow_dsl::{self as dsl, Argument, Role, point_at};
use ferroflow_kafka::{Binder, InputBinding, OutputBinding};
use ferroflow_properties::{Group, Launch, Properties};
use ferroflow_runtime::{
    Definition, RUN, STEP_GROUPS, STREAM_GROUPS, STREAM_NAME, StepDefinition, describe_options,
};

use crate::catalog;

/// Flags whose value may also be the next argument, as in other commands.
const VALUE_FLAGS: [&str; 10] = [
    "--name",
    "--brokers",
    "--state-dir",
    "--delivery",
    "--port",
    "--stream",
    "--from",
    "--trigger",
    "--start-from",
    "--schedule",
];

fn flag_groups() -> impl Iterator<Item = &'static Group> {
    [&RUN].into_iter().chain(STREAM_GROUPS).chain(STEP_GROUPS)
}

/// The flags that any stream takes.
pub fn flag_names() -> impl Iterator<Item = String> {
    let options = flag_groups().flat_map(Group::options);
    options.map(|option| option.short_name).chain(["name".into()])
}

pub fn options_help() -> String {
    format!(
        "Properties:\n  --name=VALUE  ({STREAM_NAME})\n      The stream's name, which its group, topics and state are named after.\n{}\n\
         A stream that starts with a processor reads standard input, and one that ends\n\
         with a processor writes standard output. `ferroflow apps` lists the apps.",
        describe_options(&Vec::from_iter(flag_groups()))
    )
}

/// The stream's text, wherever it stands, and the rest as `--property=value`.
pub fn split_arguments(arguments: Vec<String>) -> Result<(String, Vec<String>), String> {
    let (mut text, mut properties, mut arguments) =
        (None, Vec::new(), arguments.into_iter().peekable());
    while let Some(mut argument) = arguments.next() {
        if let Some(value) =
            arguments.next_if(|next| VALUE_FLAGS.contains(&&*argument) && !next.starts_with("--"))
        {
            argument = format!("{argument}={value}");
        }
        match argument.strip_prefix("--name=") {
            // As a short name it would also reach `log`, whose logger it does not name.
            Some(name) => properties.push(format!("--{STREAM_NAME}={name}")),
            None if argument.starts_with('-') => properties.push(argument),
            None if text.is_none() => text = Some(argument),
            None => {
                return Err(
                    "put the whole stream in quotes, and write each property as --name=value"
                        .into(),
                );
            }
        }
    }
    Ok((text.ok_or("give a stream, such as \"splitter | dedup\"")?, properties))
}

/// Removes a command's own flag from among the properties, and tells whether it was there.
pub fn take_switch(properties: &mut Vec<String>, flag: &str) -> bool {
    properties.extract_if(.., |argument| argument == flag).count() > 0
}

/// Like `take_switch`, for a flag with a value.
pub fn take_value(properties: &mut Vec<String>, flag: &str) -> Option<String> {
    let prefix = format!("{flag}=");
    let last = properties.extract_if(.., |argument| argument.starts_with(&prefix)).last();
    last.map(|argument| argument[prefix.len()..].into())
}

/// A definition that comes from a file ends with a line break, and may begin with a mark.
pub fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

pub fn define(text: &str, launch: &Launch) -> Result<Definition, String> {
    let text = trimmed(text);
    let at = |position: usize, reason: &dyn std::fmt::Display| {
        format!("{reason}\n{}", point_at(text, position))
    };
    let stream = dsl::parse(text, None).map_err(|error| at(error.position, &error))?;
    let apps = find_apps(&stream).map_err(|(position, reason)| at(position, &reason))?;

    refuse_deployment_properties(&stream, &launch.args)?;
    let given = Properties::load(launch).map_err(|error| error.to_string())?;
    let own_groups = apps.iter().map(|app| &app.options);
    let groups: Vec<&Group> = own_groups.chain(flag_groups()).collect();
    given.refuse_unknown(&groups).map_err(|error| error.to_string())?;

    let pair = |option: &Argument| (option.name.clone(), option.value.clone());
    let mut shared = Vec::new();
    for (index, app) in stream.apps.iter().enumerate() {
        let counts = |option: &&Argument| {
            counts_for_stream(&option.name, index == 0, index + 1 == stream.apps.len())
        };
        shared.extend(app.options.iter().filter(counts).map(pair));
    }
    if given.get(STREAM_NAME).map_err(|error| error.to_string())?.is_none() {
        shared.extend(stream.name.clone().map(|name| (STREAM_NAME.into(), name)));
    }
    if let Some(source) = &stream.source {
        shared.push((InputBinding::DESTINATION.into(), source.name.clone()));
        shared.extend(
            source.options.iter().map(|option| (InputBinding::GROUP.into(), option.value.clone())),
        );
    }
    shared.extend(
        stream.sink.iter().map(|sink| (OutputBinding::DESTINATION.into(), sink.name.clone())),
    );
    let properties = given.with_overrides(&shared);

    let nothing = Properties::load(&Launch::of_args(&[])).map_err(|error| error.to_string())?;
    let mut steps = Vec::new();
    for (written, app) in stream.apps.iter().zip(apps) {
        for option in &written.options {
            let groups: Vec<&Group> = [&app.options].into_iter().chain(STEP_GROUPS).collect();
            let refusal = nothing
                .with_overrides(&[pair(option)])
                .refuse_unknown(&groups)
                .err()
                .map(|error| error.to_string());
            let is_streamwide = option.name != Binder::BROKERS
                && STREAM_GROUPS
                    .into_iter()
                    .chain([&RUN])
                    .any(|group| group.option_named(&option.name).is_some());
            if let Some(reason) = is_streamwide
                .then(|| "this option is the whole stream's: put it after the quotes".into())
                .or(refusal)
            {
                return Err(at(option.position, &reason));
            }
        }
        let properties =
            properties.with_overrides(&Vec::from_iter(written.options.iter().map(pair)));
        steps.push(StepDefinition { app, label: written.label.clone(), properties });
    }
    Ok(Definition {
        steps,
        properties,
        reads_topic: stream.source.is_some(),
        writes_topic: stream.sink.is_some(),
        is_standalone: false,
    })
}

/// Only a Data Flow server reads `app.<label>.`, so here such a property would have no effect.
fn refuse_deployment_properties(stream: &dsl::Stream, arguments: &[String]) -> Result<(), String> {
    for label in stream.apps.iter().map(|app| app.label.as_str()).chain(["*"]) {
        let prefix = format!("--app.{label}.");
        if arguments.iter().any(|argument| argument.starts_with(&prefix)) {
            return Err(format!(
                "`{prefix}NAME` is for a Data Flow server; write `--NAME` on the app or, for all apps, after the quotes"
            ));
        }
    }
    Ok(())
}

/// Data Flow users set Kafka's properties on an app. One process has one binder, and bindings
/// only at its two ends.
fn counts_for_stream(option: &str, is_first: bool, is_last: bool) -> bool {
    let is_kafkas =
        option.starts_with("spring.cloud.stream.") || option.starts_with("spring.kafka.");
    let is_content_type = option.to_lowercase().replace('-', "").ends_with("contenttype");
    is_kafkas
        && !is_content_type
        && (is_first || !option.contains(".input."))
        && (is_last || !option.contains(".output."))
}

/// The apps of the stream, or the place and the reason why it cannot run.
fn find_apps(stream: &dsl::Stream) -> Result<Vec<&'static App>, (usize, String)> {
    if let [_, second, ..] = &stream.apps[..]
        && second.role == Role::Unbound
    {
        let reason = "`||` lists apps that share no data, so there is no stream to run; join them with `|`, or run each by itself";
        return Err((second.position, reason.into()));
    }
    if let (Some(source), Some(sink)) = (&stream.source, &stream.sink)
        && source.name == sink.name
    {
        return Err((sink.position, "the stream would read its own output, without end".into()));
    }
    let on_source = stream
        .source
        .iter()
        .flat_map(|source| &source.options)
        .filter(|option| option.name != "group");
    if let Some(option) = on_source.chain(stream.sink.iter().flat_map(|sink| &sink.options)).next()
    {
        return Err((
            option.position,
            "a destination takes no option but `--group`, and that only where it is read".into(),
        ));
    }
    let find = |(index, written): (usize, &dsl::App)| {
        let app = catalog::find(&written.name)?;
        match app.shape {
            Shape::Source(_) if index > 0 || stream.source.is_some() => {
                Err(format!("`{}` is a source, so nothing can come before it", written.name))
            }
            Shape::Sink(_) if index + 1 < stream.apps.len() || stream.sink.is_some() => {
                Err(format!("`{}` is a sink, so nothing can come after it", written.name))
            }
            _ => Ok(app),
        }
    };
    stream
        .apps
        .iter()
        .enumerate()
        .map(|entry| find(entry).map_err(|reason| (entry.1.position, reason)))
        .collect()
}
