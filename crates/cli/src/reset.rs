//! `ferroflow reset`.

use std::process::ExitCode;

use ferroflow_properties::Launch;
use ferroflow_runtime::{Plan, Reset, print};

use crate::stream;

pub const HELP: &str = "\
Flags:
  --from=LABEL        The first app that starts afresh
  --start-from=PLACE  Where its input is rewound to: earliest, latest or a date
  --yes               Does not ask first

--name, --brokers, --state-dir and other properties are those of `ferroflow run`.";

pub fn run(arguments: Vec<String>) -> Result<ExitCode, String> {
    let (text, mut properties) = stream::split_arguments(arguments)?;
    let is_confirmed = stream::take_switch(&mut properties, "--yes");
    let from = stream::take_value(&mut properties, "--from")
        .ok_or("give --from=LABEL, the first app that starts afresh")?;
    let definition = stream::define(&text, &Launch::of_process(properties))?;
    let reset = Plan::new(&definition).and_then(|plan| Reset::prepare(plan, &from));
    let reset = reset.map_err(|error| error.to_string())?;
    let question = if is_confirmed { "" } else { "Go on? [yes/no]\n" };
    let notice =
        format!("This will:\n{reset}What the stream has already written stays.\n{question}");
    if print(&notice) != ExitCode::SUCCESS {
        return Err("nothing was changed, since standard output cannot be written".into());
    }
    if !is_confirmed {
        let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        if !["y", "yes"].contains(&&*answer.trim().to_lowercase()) {
            return Err("nothing was changed; answer yes, or give --yes".into());
        }
    }
    reset.carry_out().map_err(|error| error.to_string())?;
    Ok(print("Done.\n"))
}
