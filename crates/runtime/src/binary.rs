//! An app's own binary: a chain of one, between two topics.

use std::process::ExitCode;

use ferroflow_app::{App, Shape};
use ferroflow_properties::{Group, Launch, Properties};

use crate::halt::Result;
use crate::options::{APP_LABEL, STEP_GROUPS, STREAM_GROUPS};
use crate::{Definition, Plan, StepDefinition, VERSION, describe_options, refuse, run};

/// The whole of an app's `main`.
pub fn main(app: &'static App) -> ExitCode {
    let args: Vec<_> =
        std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let asks = |flags: &[&str]| args.iter().any(|arg| flags.contains(&arg.as_str()));
    if asks(&["--help", "-h"]) {
        let engine = describe_options(&[&STEP_GROUPS[..], &STREAM_GROUPS].concat());
        let (binary, own) = (app.binary(), describe_options(&[&app.options]));
        return crate::process::print(&format!(
            "{}\n\nUsage: {binary} [--property=value ...]\n       {binary} --help | --version | --metadata\n\nOptions:\n{own}\nOptions of every app:\n{engine}\n\
             Topics and groups are set as in Spring Cloud Stream, with\n\
             --spring.cloud.stream.bindings.<input|output>.<destination|group>=NAME.\n",
            app.summary
        ));
    }
    if asks(&["--metadata"]) {
        return crate::process::print(&crate::manifest::of(app));
    }
    if asks(&["--version", "-V"]) {
        return crate::process::print(&format!("{} {VERSION}\n", app.binary()));
    }
    Plan::standalone(app, &Launch::of_process(args)).map_or_else(refuse, run)
}

impl Plan {
    pub fn standalone(app: &'static App, launch: &Launch) -> Result<Self> {
        let properties = Properties::load(launch)?;
        let groups: Vec<&Group> =
            [&app.options].into_iter().chain(STEP_GROUPS).chain(STREAM_GROUPS).collect();
        properties.refuse_unknown(&groups)?;
        let label = properties.get(APP_LABEL)?.unwrap_or_else(|| app.name().into());
        Self::new(&Definition {
            steps: vec![StepDefinition { app, label, properties: properties.clone() }],
            properties,
            reads_topic: !matches!(app.shape, Shape::Source(_)),
            writes_topic: !matches!(app.shape, Shape::Sink(_)),
            is_standalone: true,
        })
    }
}
