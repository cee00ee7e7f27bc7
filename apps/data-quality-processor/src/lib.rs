//! Judges each record by a team's own rules, and changes no byte of it but the verdict.

mod file;
mod marker;
mod options;
mod rules;
mod schema;
mod script;
mod threshold;

use ferroflow_app::{
    App, Build, Error, Lookahead, Message, Meters, Outcome, Output, Processor, Result, Value,
    excerpt,
};
use marker::Marker;
use options::{OnInvalid, Options};
use rules::Rules;
use script::Script;

pub const APP: App = App::processor::<DataQuality>(
    &["data-quality"],
    &["data-quality"],
    "Judges each JSON record by a threshold, a schema, expressions or a script.",
);

struct DataQuality {
    rules: Rules,
    script: Option<Script>,
    on_invalid: OnInvalid,
    marker: Marker,
}

impl Build for DataQuality {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        let marker = Marker::new(&options.violations_field)?;
        let script = Script::new(&options.script, options.value_threshold)?;
        let rules = Rules::new(&options, script.is_some())?;
        Ok(Self { rules, script, on_invalid: options.on_invalid, marker })
    }
}

impl Processor for DataQuality {
    fn process(&mut self, message: Message<'_>, out: &mut Output<'_>) -> Result<()> {
        let script_verdict = self.script.as_mut().map(Script::next_verdict).transpose()?;
        let record = record(message)?;
        let (value_member, mut value) = (self.rules.value_member(), Value::Null);
        self.marker.survey(record, |member| {
            if Some(&*member.name) == value_member {
                value = member.value;
            }
        })?;
        let findings = self.rules.judge(message, &value, script_verdict)?;
        match self.on_invalid {
            OnInvalid::Drop if findings.is_invalid => out.conclude(Outcome::Filtered("invalid")),
            OnInvalid::DeadLetter if findings.is_invalid => {
                let violations = excerpt(&findings.violations, usize::MAX);
                return Err(Error::BadRecord(format!("the record is invalid: [{violations}]")));
            }
            _ => out.send(Message { payload: Some(self.marker.mark(record, findings)), ..message }),
        }
        Ok(())
    }

    fn register_meters(&mut self, meters: &Meters) {
        self.rules.register_meters(meters);
        self.script.iter_mut().for_each(|script| script.register_meters(meters));
    }

    fn lookahead(&mut self) -> Option<&mut dyn Lookahead> {
        Some(self.script.as_mut()?)
    }
}

fn record(message: Message<'_>) -> Result<&[u8]> {
    message.payload.ok_or_else(|| Error::bad_record("a null value is not a JSON object"))
}
