//! The `ferroflow` command.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use ferroflow::{catalog, dataflow, dead_letters, metadata, reset, stream, values};
use ferroflow_properties::Launch;
use ferroflow_runtime::{Plan, print, refuse};

/// Spring Cloud Data Flow stream apps in Rust, on Kafka or with no broker.
#[derive(Parser)]
#[command(name = "ferroflow", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Runs a stream in one process
    #[command(after_help = stream::options_help())]
    Run(StreamArguments),
    /// Finds every error that starting a stream would, with no network
    #[command(after_help = stream::options_help())]
    Check(StreamArguments),
    /// Prints the values with which the Helm chart runs a stream
    #[command(after_help = values::HELP)]
    Values(StreamArguments),
    /// Lists the apps, or one app's options
    Apps { name: Option<String> },
    /// Lists a dead-letter topic, one line of JSON for each letter, or replays it
    #[command(after_help = dead_letters::HELP)]
    DeadLetters {
        /// The topic, and any flags
        #[arg(required = true, allow_hyphen_values = true, value_name = "TOPIC AND FLAGS")]
        arguments: Vec<String>,
    },
    /// Rewinds a stopped stream from one app on, and clears its state from there
    #[command(after_help = reset::HELP)]
    Reset(StreamArguments),
    /// Writes the manifests, the metadata jars and the import file for Data Flow
    Metadata(metadata::Export),
    /// Registers the apps in a Data Flow server
    Register(dataflow::Register),
    /// Deploys a stream on a Data Flow server, and waits until it runs
    Deploy(dataflow::Deploy),
    /// Removes a stream from a Data Flow server
    Destroy(dataflow::Destroy),
    /// Prints a shell's completions, as in `source <(ferroflow completions bash)`
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
struct StreamArguments {
    /// A stream definition such as "splitter | dedup", and any --property=value
    #[arg(required = true, allow_hyphen_values = true, value_name = "STREAM AND PROPERTIES")]
    arguments: Vec<String>,
}

impl StreamArguments {
    fn plan(self) -> Result<Plan, String> {
        let (text, properties) = stream::split_arguments(self.arguments)?;
        let definition = stream::define(&text, &Launch::of_process(properties))?;
        Plan::new(&definition).map_err(|error| error.to_string())
    }
}

/// `run` and its kin read their flags as properties, so clap is told of the usual ones here.
fn completions(shell: clap_complete::Shell) -> String {
    let mut command = Cli::command();
    for name in ["run", "check", "values", "reset"] {
        let flags = stream::flag_names().map(|flag| clap::Arg::new(flag.clone()).long(flag));
        command = command.mut_subcommand(name, |subcommand| subcommand.args(flags));
    }
    let names = catalog::PACKAGED.map(|app| app.name());
    command =
        command.mut_subcommand("apps", |apps| apps.mut_arg("name", |it| it.value_parser(names)));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "ferroflow", &mut script);
    String::from_utf8_lossy_owned(script)
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run(stream) => stream.plan().map(ferroflow_runtime::run),
        Command::Check(stream) => stream.plan().map(|plan| {
            let notes = String::from_iter(plan.notes.iter().map(|note| format!("note: {note}\n")));
            print(&format!("{notes}stream {} is valid\n", plan.stream_name()))
        }),
        Command::DeadLetters { arguments } => dead_letters::run(arguments),
        Command::Reset(stream) => reset::run(stream.arguments),
        Command::Values(stream) => values::write(stream.arguments).map(|values| print(&values)),
        Command::Apps { name: None } => Ok(print(&catalog::list())),
        Command::Apps { name: Some(name) } => {
            catalog::find(&name).map(|app| print(&catalog::describe(app)))
        }
        Command::Metadata(export) => export.run().map(|report| print(&report)),
        Command::Register(register) => register.run().map(|report| print(&report)),
        Command::Deploy(deploy) => deploy.run().map(|report| print(&report)),
        Command::Destroy(destroy) => destroy.run().map(|report| print(&report)),
        Command::Completions { shell } => Ok(print(&completions(shell))),
    };
    result.unwrap_or_else(refuse)
}
