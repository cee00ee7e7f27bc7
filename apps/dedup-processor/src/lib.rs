//! Passes each key once.
//!
//! A key's mark is the time that its gap counts from: when it was last seen or, with
//! `expire-after`, first seen.

mod normalize;
mod options;
mod session;

use std::borrow::Cow;

use ferroflow_app::{
    App, Build, Digest, Error, EventTime, Expression, KeyState, KeyedProcessor, Message, Millis,
    Outcome, Output, Result, Route, StateSpec, Timers, Value,
};
use normalize::Normalize;
use options::{Emit, Gap, Options};
use session::Sessions;

pub const APP: App = App::keyed::<Dedup>(
    &["dedup", "gdelt-kstreams-dedup-filter"],
    &["dedup", "gdelt"],
    "Passes the first record of each key, and drops its repeats.",
);

const REPROCESS_HEADER: &str = "dedup_reprocess";

struct Dedup {
    key_expression: Expression,
    normalize: Normalize,
    time: EventTime,
    /// `None` is never.
    gap: Option<Millis>,
    repeats_extend_gap: bool,
    emit: Emit,
    spec: StateSpec,
    sessions: Sessions,
    identity: Vec<u8>,
    record_key: Vec<u8>,
}

impl Build for Dedup {
    type Options = Options;

    fn build(options: Options) -> Result<Self> {
        let Options {
            key_expression,
            inactivity_gap,
            expire_after,
            emit,
            normalize,
            time,
            grace,
            state,
        } = options;
        let explicit_gap = inactivity_gap.or(expire_after.map(Gap::from));
        if emit == Emit::Close && explicit_gap.is_none_or(|gap| gap.0.is_none()) {
            return Err(Error::fatal(
                "emit=close holds each record back until its gap has passed, so it needs a finite `inactivity-gap`, such as 5m",
            ));
        }
        if !key_expression
            .canonical()
            .split(' ')
            .any(|token| ["payload", "headers", "root", "this"].contains(&token))
        {
            return Err(Error::fatal(format!(
                "key-expression `{key_expression}` is the same for every record; use `payload` or `headers` in it"
            )));
        }
        let Gap(gap) = explicit_gap.unwrap_or(Gap::DEFAULT);
        let spec = StateSpec {
            key_rule: key_expression.canonical() + normalize.rule_suffix(),
            retention: gap.map(|gap| gap + grace.as_millis() as Millis),
            timers: if emit == Emit::Close { Timers::RunOn } else { Timers::None },
            has_event_time: time.timestamp_expression.is_some(),
            options: state,
        };
        Ok(Self {
            key_expression,
            normalize,
            time,
            gap,
            repeats_extend_gap: gap.is_some() && expire_after.is_none(),
            emit,
            spec,
            sessions: Sessions::new(),
            identity: Vec::new(),
            record_key: Vec::new(),
        })
    }
}

/// Whether a key holds nothing of its record, as when all of its fields are missing.
fn is_empty(key: &Value<'_>, text: &[u8]) -> bool {
    match key {
        Value::Text(_) | Value::Bytes(_) => text.is_empty(),
        Value::List(parts) => parts.iter().all(Value::is_null),
        Value::Map(parts) => parts.iter().all(|(_, part)| part.is_null()),
        _ => text == b"[]",
    }
}

impl KeyedProcessor for Dedup {
    fn state_spec(&self) -> StateSpec {
        self.spec.clone()
    }

    fn route<'a>(&'a mut self, mut message: Message<'a>) -> Result<Route<'a>> {
        if message.payload.is_none() {
            return Ok(Route::Filter("null"));
        }
        let expression = &self.key_expression;
        let no_key = |reason: &dyn std::fmt::Display| {
            Error::lacking("key", "key-expression", expression, reason)
        };
        let value = expression.evaluate(message).map_err(|error| no_key(&error))?;
        let text = value.to_payload().ok_or_else(|| no_key(&"it is null"))?;

        self.identity.clear();
        let is_text = matches!(value, Value::Text(_) | Value::Bytes(_));
        let key = match str::from_utf8(&text)
            .ok()
            .filter(|_| is_text)
            .map(|text| self.normalize.apply(text))
        {
            Some(None) => None,
            // All records with an empty field would otherwise count as one.
            _ if !expression.is_whole_payload() && is_empty(&value, &text) => {
                return Err(no_key(&"it is empty"));
            }
            Some(Some(Cow::Owned(folded))) => Some(&Value::Text(folded.into())),
            _ => Some(&value),
        };
        let key = key.map(|key| {
            key.write_key(&mut self.identity);
            Digest::of(&self.identity)
        });
        if message.key.is_none() && !expression.is_whole_payload() {
            (*text).clone_into(&mut self.record_key);
            message.key = Some(&self.record_key);
        }
        Ok(Route::Send { key, time: self.time.of(message)?, message })
    }

    fn process(
        &mut self,
        message: Message<'_>,
        time: Millis,
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        let known_since =
            state.mark().filter(|mark| self.gap.is_none_or(|gap| time <= mark.saturating_add(gap)));
        let mark = known_since
            .map_or(time, |mark| if self.repeats_extend_gap { mark.max(time) } else { mark });
        if known_since != Some(mark) {
            state.set_mark(mark)?;
        }
        let closes_at = mark.saturating_add(self.gap.unwrap_or(0));
        match (known_since, self.emit) {
            (None, Emit::First) => out.send(message),
            (None, Emit::Close) => {
                self.sessions.open(message, time, closes_at, state, out)?;
                out.conclude(Outcome::Held);
            }
            (Some(_), emit) => {
                if emit == Emit::Close {
                    self.sessions.extend(time, closes_at, state)?;
                }
                if message
                    .headers
                    .text(REPROCESS_HEADER)
                    .is_some_and(|text| text.eq_ignore_ascii_case("true"))
                {
                    out.send(message);
                } else {
                    out.conclude(Outcome::Filtered("repeat"));
                }
            }
        }
        Ok(())
    }

    /// Sessions still close after a change to `emit=first`.
    fn on_timer(
        &mut self,
        session: &[u8],
        state: &mut KeyState<'_>,
        out: &mut Output<'_>,
    ) -> Result<()> {
        self.sessions.on_timer(session, state, out)
    }
}
