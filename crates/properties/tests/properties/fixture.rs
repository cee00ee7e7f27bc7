//! A launch written as a list of what it holds, and some options to bind.

use std::fs;
use std::time::Duration;

use ferroflow_properties::{Error, Group, Launch, Properties, value};

#[derive(Clone, Copy, Debug)]
pub enum Given<'a> {
    Override(&'a str, &'a str),
    Arg(&'a str),
    Json(&'a str),
    Env(&'a str, &'a str),
    /// A path, under the root if it is absolute and else under the working directory, and a text.
    File(&'a str, &'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Emit {
    First,
    OnClose,
}

#[derive(Debug, clap::Args)]
pub struct Options {
    /// How long a key must be quiet.
    #[arg(long, default_value = "24h", value_parser = value::duration_in_seconds)]
    pub inactivity_gap: Duration,
    #[arg(long, default_value_t = true, action = clap::ArgAction::Set)]
    pub apply_sequence: bool,
    #[arg(long)]
    pub flush: bool,
    #[arg(long = "cors.allowed-origins", value_delimiter = ',', default_value = "*")]
    pub origins: Vec<String>,
    #[arg(long)]
    pub expression: Option<String>,
    #[arg(long, conflicts_with = "expression")]
    pub delimiters: Option<String>,
    /// Which record passes.
    ///
    /// The others are dropped.
    #[arg(long, value_enum, default_value = "first")]
    pub emit: Emit,
    #[arg(long)]
    pub threshold: Option<f64>,
}

#[derive(Debug, clap::Args)]
pub struct Server {
    #[arg(long, default_value_t = 8080)]
    pub port: u16,
}

pub const APP: Group = Group::of::<Options>(&["dedup", "gdelt"]);
pub const SERVER: Group = Group::of::<Server>(&["server"]).shared();

pub fn load(given: &[Given]) -> Result<Properties, Error> {
    let root = tempfile::tempdir().unwrap();
    let mut launch = Launch::of_args(&[]);
    launch.root = root.path().to_owned();
    launch.working_dir = root.path().join("app");
    let mut overrides = Vec::new();
    for item in given {
        match *item {
            Given::Override(key, value) => overrides.push((key.into(), value.into())),
            Given::Arg(argument) => launch.args.push(argument.into()),
            Given::Json(json) => launch.env.push(("SPRING_APPLICATION_JSON".into(), json.into())),
            Given::Env(name, value) => launch.env.push((name.into(), value.into())),
            Given::File(path, text) => {
                let path = match path.strip_prefix('/') {
                    Some(absolute) => launch.root.join(absolute),
                    None => launch.working_dir.join(path),
                };
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
        }
    }
    Ok(Properties::load(&launch)?.with_overrides(&overrides))
}

pub fn get(given: &[Given], key: &str) -> Option<String> {
    load(given).unwrap().get(key).unwrap()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, expected: &str) {
    let Err(error) = result else { panic!("accepted, where the error should say: {expected}") };
    assert!(error.to_string().contains(expected), "`{error}` does not say `{expected}`");
}
