use ferroflow_app::{App, Build, Error, Message, Output, Processor, Result};
use regex::bytes::{NoExpand, Regex};

const APP: App = App::processor::<Redact>(&["redact"], &["redact"], "Hides parts of a payload.");

#[derive(clap::Args)]
struct Redact {
    /// A regular expression for what to hide.
    #[arg(long)]
    pattern: Regex,

    /// What stands in its place.
    #[arg(long, default_value = "***")]
    mask: String,
}

impl Build for Redact {
    type Options = Self;

    fn build(options: Self) -> Result<Self> {
        Ok(options)
    }
}

impl Processor for Redact {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()> {
        let payload = message.payload.ok_or_else(|| Error::bad_record("the value is null"))?;
        let payload = self.pattern.replace_all(payload, NoExpand(self.mask.as_bytes()));
        out.send(Message { payload: Some(&payload), ..message });
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    ferroflow_runtime::main(&APP)
}
