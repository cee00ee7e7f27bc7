//! The app that `:a > :b` stands for. It also joins a topic to standard input or output.

use ferroflow_app::{App, Build, Message, Output, Processor, Result};

pub const APP: App =
    App::processor::<Bridge>(&["bridge"], &["bridge"], "Passes each message on unchanged.");

#[derive(clap::Args)]
struct Bridge {}

impl Build for Bridge {
    type Options = Self;

    fn build(bridge: Self) -> Result<Self> {
        Ok(bridge)
    }
}

impl Processor for Bridge {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()> {
        out.send(message);
        Ok(())
    }
}
