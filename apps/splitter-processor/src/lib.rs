//! Splits a message into several, each a slice of the input.

mod sequence;

use ferroflow_app::{
    App, Build, Error, Expression, Message, Output, Processor, Result, Value, json,
};
use sequence::Sequence;

pub const APP: App =
    App::processor::<Splitter>(&["splitter"], &["splitter"], "Splits a message into several.");

/// An input's outputs are in memory together, each with a copy of its headers. They may take this
/// many times its size, within these bounds.
const GROWTH_LIMIT: usize = 64;
const LEAST_LIMIT: usize = 128 << 20;
const MOST_LIMIT: usize = 4 << 30;
const OUTPUT_OVERHEAD: usize = 40;

#[derive(clap::Args)]
struct Options {
    /// What to split. A list gives a message for each element, and any other value one message.
    /// With neither this nor `delimiters`, the payload must be a JSON array.
    #[arg(long)]
    expression: Option<Expression>,

    /// Splits text at each of these characters. Empty pieces are left out. `\t`, `\n` and `\r` are
    /// tab, line feed and carriage return.
    #[arg(long, conflicts_with = "expression")]
    delimiters: Option<String>,

    /// Gives each output the headers `correlationId`, `sequenceNumber` and `sequenceSize`.
    #[arg(long, default_value_t = true, action = clap::ArgAction::Set)]
    apply_sequence: bool,

    #[arg(long, hide = true)]
    file_markers: Option<String>,
    #[arg(long, hide = true)]
    markers_json: Option<String>,
    #[arg(long, hide = true)]
    charset: Option<String>,
}

enum Rule {
    Array,
    Expression(Expression),
    Delimiters(Vec<char>),
}

struct Splitter {
    rule: Rule,
    sequence: Option<Sequence>,
}

impl Build for Splitter {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        if options.file_markers.or(options.markers_json).or(options.charset).is_some() {
            return Err(Error::fatal(
                "there is no support for file mode, which file-markers, markers-json and charset belong to",
            ));
        }
        let rule = match (options.expression, options.delimiters) {
            (Some(expression), _) => Rule::Expression(expression),
            (None, Some(delimiters)) => {
                // Data Flow reads these escapes on the way, so they must mean the same without it.
                Rule::Delimiters(
                    delimiters
                        .replace(r"\t", "\t")
                        .replace(r"\n", "\n")
                        .replace(r"\r", "\r")
                        .chars()
                        .collect(),
                )
            }
            (None, None) => Rule::Array,
        };
        Ok(Self { rule, sequence: options.apply_sequence.then(Sequence::new) })
    }
}

impl Processor for Splitter {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()> {
        let payload =
            message.payload.ok_or_else(|| Error::bad_record("a null value cannot be split"))?;
        let elements = match &self.rule {
            Rule::Array if payload.trim_ascii_start().starts_with(b"{") => {
                return Err(Error::bad_record(
                    "the payload is an object, not an array; say what to split with `expression`",
                ));
            }
            Rule::Array => json::array_elements(payload)?,
            Rule::Expression(expression) => expression.evaluate(message)?.into_elements(),
            Rule::Delimiters(delimiters) => {
                let text = str::from_utf8(payload)
                    .map_err(|error| Error::bad_record(format!("not text: {error}")))?;
                let pieces = text.split(&delimiters[..]).filter(|piece| !piece.is_empty());
                pieces.map(|piece| Value::Text(piece.into())).collect()
            }
        };
        if let Some(sequence) = &mut self.sequence {
            sequence.begin(message.headers, elements.len());
        }
        let limit = (GROWTH_LIMIT * message.size()).clamp(LEAST_LIMIT, MOST_LIMIT);
        let mut size = 0;
        for (number, element) in (1..).zip(&elements) {
            let payload = element
                .to_payload()
                .ok_or_else(|| Error::bad_record(format!("element {number} is null")))?;
            let headers =
                self.sequence.as_mut().map_or(message.headers, |sequence| sequence.headers(number));
            let output = Message { key: None, payload: Some(&payload), headers, ..message };
            size += output.size() + OUTPUT_OVERHEAD;
            if size > limit {
                return Err(Error::bad_record(format!(
                    "its {} outputs and their headers would take over {} MB; send smaller messages, or set apply-sequence=false",
                    elements.len(),
                    limit >> 20
                )));
            }
            out.send(output);
        }
        Ok(())
    }
}
