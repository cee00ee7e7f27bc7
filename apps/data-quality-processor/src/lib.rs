//! Marks each record as valid or invalid, and changes no other byte of it.

use std::ops::Range;

use ferroflow_app::{App, Build, Error, Message, Output, Processor, Result, Value, json};

pub const APP: App = App::processor::<DataQuality>(
    &["data-quality"],
    &["data-quality"],
    "Marks each JSON record as valid or invalid.",
);

#[derive(clap::Args)]
struct Options {
    /// A record is valid if its `value`, a number or numeric text, is below this.
    #[arg(long, value_parser = threshold)]
    value_threshold: f64,
}

fn threshold(text: &str) -> Result<f64, &'static str> {
    finite(text).ok_or("it must be a finite number, such as 12 or -0.5")
}

fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

struct DataQuality {
    threshold: f64,
    old_marks: Vec<Range<usize>>,
    marked: Vec<u8>,
}

impl Build for DataQuality {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        Ok(Self { threshold: options.value_threshold, old_marks: Vec::new(), marked: Vec::new() })
    }
}

impl Processor for DataQuality {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()> {
        let record = message
            .payload
            .ok_or_else(|| Error::bad_record("a null value is not a JSON object"))?;
        let (mut value, mut is_empty) = (Value::Null, true);
        self.old_marks.clear();
        let closing_brace = json::members(record, |member| {
            is_empty = false;
            match &*member.name {
                "value" => value = member.value,
                "invalid" => self.old_marks.push(member.span),
                _ => {}
            }
        })?;
        let number =
            value.as_f64().filter(|number| number.is_finite()).or_else(|| finite(value.as_str()?));
        let mark: &[u8] =
            if number.is_some_and(|number| number < self.threshold) { b"false" } else { b"true" };

        self.marked.clear();
        let mut copied = 0;
        let mut splice = |place: &Range<usize>, name: &[u8]| {
            [&record[copied..place.start], name, mark]
                .iter()
                .for_each(|part| self.marked.extend_from_slice(part));
            copied = place.end;
        };
        if self.old_marks.is_empty() {
            splice(&(closing_brace..closing_brace), &br#","invalid":"#[usize::from(is_empty)..]);
        }
        self.old_marks.iter().for_each(|place| splice(place, b""));
        self.marked.extend_from_slice(&record[copied..]);
        out.send(Message { payload: Some(&self.marked), ..message });
        Ok(())
    }
}
