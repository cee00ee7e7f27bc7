//! Counts records by key over tumbling windows, sliding windows or sessions.

mod options;
mod tally;
mod windows;

use ferroflow_app::{
    App, Build, Digest, Error, EventTime, Expression, KeyState, KeyedProcessor, Message, Millis,
    Outcome, Output, Result, Route, StateSpec, Timers, Value,
};
use options::{Options, OutputMode};
use tally::{Duty, Results, Tally, rfc_3339};
use windows::Windows;

pub const APP: App = App::keyed::<WindowCount>(
    &["window-count"],
    &["window-count"],
    "Counts records by key over windows of time.",
);

struct WindowCount {
    key_expression: Option<Expression>,
    time: EventTime,
    windows: Windows,
    lateness: Millis,
    /// Of a tally that a record has changed.
    duty: Duty,
    spec: StateSpec,
    results: Results,
    buffer: Vec<u8>,
}

impl Build for WindowCount {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        let windows = Windows::new(&options)?;
        let Options { key_expression, time, watermark, output_mode, state, .. } = options;
        let lateness = watermark.as_millis() as Millis;
        let key = key_expression.as_ref().map_or("null".into(), Expression::canonical);
        let spec = StateSpec {
            // A longer watermark would open windows again that have been sent.
            key_rule: format!("{key} {} watermark={lateness}ms", windows.rule()),
            retention: None,
            timers: Timers::Watermark { lateness },
            has_event_time: time.timestamp_expression.is_some(),
            options: state,
        };
        let duty = match output_mode {
            OutputMode::Append => Duty::SendAtClose,
            OutputMode::Update => Duty::SendAtCommit,
        };
        Ok(Self {
            key_expression,
            time,
            windows,
            lateness,
            duty,
            spec,
            results: Results::new(),
            buffer: Vec::new(),
        })
    }
}

fn key<'a>(expression: Option<&'a Expression>, message: Message<'a>) -> Result<Value<'a>> {
    let Some(expression) = expression else { return Ok(Value::Null) };
    let no_key = |reason: &dyn std::fmt::Display| {
        Error::lacking("key", "key-expression", expression, reason)
    };
    match expression.evaluate(message).map_err(|error| no_key(&error))? {
        Value::Null => Err(no_key(&"it is null")),
        Value::Bytes(bytes) => {
            Ok(Value::Text(String::from_utf8_lossy_owned(bytes.into_owned()).into()))
        }
        value => Ok(value),
    }
}

impl WindowCount {
    fn store(&mut self, slot: i64, tally: Tally<'_>, state: &mut KeyState<'_>) -> Result<()> {
        let due = match tally.duty {
            Duty::SendAtCommit => KeyState::AT_COMMIT,
            Duty::SendAtClose | Duty::Expire => tally.end.saturating_add(self.lateness - 1),
        };
        tally.encode(&mut self.buffer);
        Ok(state.put(slot, &self.buffer, Some(due))?)
    }
}

impl KeyedProcessor for WindowCount {
    fn state_spec(&self) -> StateSpec {
        self.spec.clone()
    }

    fn route<'a>(&'a mut self, message: Message<'a>) -> Result<Route<'a>> {
        if message.payload.is_none() {
            return Ok(Route::Filter("null"));
        }
        self.buffer.clear();
        key(self.key_expression.as_ref(), message)?.write_key(&mut self.buffer);
        Ok(Route::Send {
            key: Some(Digest::of(&self.buffer)),
            time: self.time.of(message)?,
            message,
        })
    }

    fn process(
        &mut self,
        message: Message<'_>,
        time: Millis,
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        if self.windows.has_closed(time, state.stream_time().saturating_sub(self.lateness)) {
            let time = rfc_3339(time);
            return Err(Error::bad_record(format!("late: its window, at {time}, has closed")));
        }
        let mut key_json = None;
        for (slot, start, end) in self.windows.places(time) {
            let own =
                Tally { start, end, count: 1, stamp: message.timestamp, duty: self.duty, key: &[] };
            if let Some(cell) = state.get(slot)? {
                let tally = Tally { duty: own.duty, ..Tally::decode(&cell)?.merged(own) };
                self.store(slot, tally, state)?;
            } else {
                let key = match &mut key_json {
                    Some(known) => known,
                    none => none.insert(key(self.key_expression.as_ref(), message)?.to_json()),
                };
                self.store(slot, Tally { key: key.as_bytes(), ..own }, state)?;
            }
        }
        out.conclude(Outcome::Held);
        Ok(())
    }

    fn on_timer(
        &mut self,
        cell: &[u8],
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let tally = Tally::decode(cell)?;
        if let Some(slot) = self.windows.sequel(tally.end)
            && let Some(cell) = state.get(slot)?
            && let sequel = Tally::decode(&cell)?
            && sequel.start < tally.end
        {
            return self.store(slot, tally.merged(sequel), state);
        }
        if tally.duty != Duty::Expire {
            self.results.send(tally, out);
        }
        if tally.duty == Duty::SendAtCommit {
            self.store(tally.start, Tally { duty: Duty::Expire, ..tally }, state)?;
        }
        Ok(())
    }
}
