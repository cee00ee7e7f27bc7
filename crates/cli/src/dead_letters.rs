//! `ferroflow dead-letters`.

use std::process::ExitCode;

use ferroflow_properties::{Launch, Properties};
use ferroflow_runtime::{Definition, Halt, Plan, STEP_GROUPS, STREAM_GROUPS, list_dead_letters};

use crate::stream;

pub const HELP: &str = "\
Flags:
  --replay           Sends each letter that has not been replayed into the step that failed
  --stream=STREAM    With --replay: runs the letters through this stream, from that step on.
                     Without it, they go back to the topic that they came from
  --brokers=BROKERS  The Kafka brokers. Any other property of `ferroflow run` works too";

pub fn run(arguments: Vec<String>) -> Result<ExitCode, String> {
    let (topic, mut properties) = stream::split_arguments(arguments)?;
    let replays = stream::take_switch(&mut properties, "--replay");
    let stream = stream::take_value(&mut properties, "--stream");
    let launch = Launch::of_process(properties);
    let definition = match stream {
        Some(_) if !replays => return Err("--stream is for --replay".into()),
        Some(stream) => stream::define(&stream, &launch)?,
        None => without_steps(&launch).map_err(|error| error.to_string())?,
    };
    if replays {
        return Plan::replay(&definition, &topic)
            .map(ferroflow_runtime::run)
            .map_err(|error| error.to_string());
    }
    match list_dead_letters(&definition.properties, &topic) {
        Ok(()) | Err(Halt::OutputClosed) => Ok(ExitCode::SUCCESS),
        Err(halt) => Err(halt.to_string()),
    }
}

fn without_steps(launch: &Launch) -> Result<Definition, ferroflow_properties::Error> {
    let properties = Properties::load(launch)?;
    properties.refuse_unknown(&[&STEP_GROUPS[..], &STREAM_GROUPS].concat())?;
    Ok(Definition {
        steps: Vec::new(),
        properties,
        reads_topic: false,
        writes_topic: false,
        is_standalone: false,
    })
}
