//! Replaces each payload with the value of an expression.

use ferroflow_app::{App, Build, Expression, Message, Output, Processor, Result};

pub const APP: App = App::processor::<Transform>(
    &["transform"],
    &["transform", "spel.function", "transformer"],
    "Replaces each payload with the value of an expression.",
);

#[derive(clap::Args)]
struct Transform {
    /// The new payload. If it is null, nothing is sent.
    #[arg(long, default_value = "payload")]
    expression: Expression,
}

impl Build for Transform {
    type Options = Self;

    fn build(transform: Self) -> Result<Self> {
        Ok(transform)
    }
}

impl Processor for Transform {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()> {
        if let Some(payload) = self.expression.evaluate(message)?.to_payload() {
            out.send(Message { payload: Some(&payload), ..message });
        }
        Ok(())
    }
}
