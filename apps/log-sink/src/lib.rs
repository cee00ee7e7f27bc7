//! Logs each message to standard output, one line each, in the layout of Spring Boot.

use std::io::Write;

use ferroflow_app::{
    App, Build, Error, Expression, Message, Millis, Result, Sink, Value, excerpt, push_printable,
};

pub const APP: App =
    App::sink::<Log>(&["log"], &["log", "log.consumer"], "Logs each message to standard output.");

const BUFFER_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
struct Options {
    /// The name of the logger, which each line shows.
    #[arg(long, default_value = "log-sink")]
    name: String,

    /// The level that each line shows.
    #[arg(long, value_enum, default_value = "info")]
    level: Level,

    /// What to log.
    #[arg(long, default_value = "payload")]
    expression: Expression,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Level {
    Fatal,
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

struct Log {
    /// `None` for `payload`, which would only find out whether the same bytes are text.
    expression: Option<Expression>,
    /// What a line has between its time and its text.
    columns: String,
    /// The start of a line, as of this time.
    head: (Millis, String),
    lines: Vec<u8>,
}

impl Build for Log {
    type Options = Options;

    fn build(Options { name, level, expression }: Options) -> Result<Self> {
        let (level, name) = (format!("{level:?}").to_uppercase(), excerpt(name.as_bytes(), 200));
        let columns = format!("{level:>5} {} --- [log-sink] {name} : ", std::process::id());
        let expression = Some(expression).filter(|it| it.canonical() != "payload");
        Ok(Self { expression, columns, head: (Millis::MIN, String::new()), lines: Vec::new() })
    }
}

impl Sink for Log {
    fn write(&mut self, message: Message<'_>, now: Millis) -> Result<()> {
        let value = match &self.expression {
            Some(expression) => expression.evaluate(message)?,
            None => message.payload.map_or(Value::Null, |bytes| Value::Bytes(bytes.into())),
        };
        if self.head.0 != now {
            let time = jiff::Timestamp::from_millisecond(now).unwrap_or_default();
            self.head = (now, format!("{time:.3} {}", self.columns));
        }
        self.lines.extend_from_slice(self.head.1.as_bytes());
        push_printable(value.to_payload().as_deref().unwrap_or(b"null"), &mut self.lines);
        self.lines.push(b'\n');
        drop(value);
        if self.lines.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let mut stdout = std::io::stdout().lock();
        stdout.write_all(&self.lines).and_then(|()| stdout.flush()).map_err(Error::of_output)?;
        self.lines.clear();
        Ok(())
    }
}
