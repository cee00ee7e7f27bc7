//! Passes the messages for which an expression is true.

use ferroflow_app::{
    App, Build, Error, Expression, Message, Outcome, Output, Processor, Result, value,
};

pub const APP: App = App::processor::<Filter>(
    &["filter"],
    &["filter", "filter.function"],
    "Passes the messages for which an expression is true.",
);

#[derive(clap::Args)]
struct Filter {
    /// True passes the message, and false drops it.
    #[arg(long, default_value = "true")]
    expression: Expression,
}

impl Build for Filter {
    type Options = Self;

    fn build(filter: Self) -> Result<Self> {
        Ok(filter)
    }
}

impl Processor for Filter {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()> {
        let verdict = self.expression.evaluate(message)?;
        match verdict.as_bool().or_else(|| value::boolean(verdict.as_str()?).ok()) {
            Some(true) => out.send(message),
            Some(false) => out.conclude(Outcome::Filtered("false")),
            None => {
                return Err(Error::bad_record(format!(
                    "`{}` is neither true nor false",
                    self.expression
                )));
            }
        }
        Ok(())
    }
}
