//! What every app's call has in common: retries, dead letters and counts.

use std::io::Write;
use std::time::{Duration, Instant};

use ferroflow_app::{Batch, Error, Message, Origin, Output, excerpt};
use ferroflow_kafka::{DeadLetter, Retry, Topic};

use crate::halt::Result;
use crate::metrics::StepMeter;
use crate::stages::{Next, Outlet};

const WARNING_INTERVAL: Duration = Duration::from_secs(5);

/// Where the bad records from one of a step's input topics go.
#[derive(Clone)]
pub struct DeadLetterRoute {
    pub input: String,
    pub input_stamps_on_append: bool,
    pub is_fused: bool,
    pub topic: Topic,
}

pub struct Step {
    label: String,
    /// Empty with no broker, or with dead letters switched off.
    routes: Vec<DeadLetterRoute>,
    retry: Retry,
    pub meter: StepMeter,
    warned_at: Option<Instant>,
}

impl Step {
    pub fn new(label: &str, routes: Vec<DeadLetterRoute>, retry: Retry, meter: StepMeter) -> Self {
        Self { label: label.into(), routes, retry, meter, warned_at: None }
    }

    /// Hands the retries to the caller: from now on `run` makes one attempt.
    pub fn take_retry(&mut self) -> Retry {
        let once = Retry { attempts: 1, ..self.retry };
        std::mem::replace(&mut self.retry, once)
    }

    /// Calls the app for `input`. Either all its outputs are added to `outputs`, or none is and
    /// the input is a dead letter.
    pub fn run(
        &mut self,
        input: Message<'_>,
        outputs: &mut Batch,
        next: &mut Next<'_>,
        mut call: impl FnMut(&mut Output<'_>) -> ferroflow_app::Result<()>,
    ) -> Result<()> {
        let (first, mut waits) = (outputs.len(), self.retry.waits());
        let error = loop {
            let mut out = Output::new(outputs);
            // In this order, since an app with a lookahead counts on a call for each input.
            let result = call(&mut out).and_then(|()| admit(input)).map(|()| out.outcome());
            let error =
                match result.map(|outcome| (outcome, next.refusal(outputs.iter_from(first)))) {
                    Ok((outcome, None)) => {
                        self.meter.count(outcome);
                        return Ok(());
                    }
                    Ok((_, Some(refusal))) => Error::BadRecord(refusal),
                    Err(error) => error,
                };
            outputs.truncate(first);
            match (&error, waits.next()) {
                (Error::Transient(_), Some(wait)) => std::thread::sleep(wait),
                _ => break error,
            }
        };
        self.reject(input, error, next.outlet)
    }

    /// Hands `outputs` on, and empties it.
    pub fn pass_on(&self, outputs: &mut Batch, next: &mut Next<'_>) -> Result<()> {
        self.meter.count_outputs(outputs.len());
        next.send(outputs)?;
        outputs.clear();
        Ok(())
    }

    /// Makes `message` a dead letter, unless `error` is one that ends the process.
    pub fn reject(
        &mut self,
        message: Message<'_>,
        error: Error,
        outlet: &mut Outlet,
    ) -> Result<()> {
        let (kind, reason) = match error {
            Error::BadRecord(reason) => ("ferroflow.BadRecord", reason),
            Error::Transient(reason) => ("ferroflow.RetriesExhausted", reason),
            Error::Fatal(reason) => {
                return Err(Error::Fatal(format!("{}: {reason}", self.label)).into());
            }
            Error::OutputClosed => return Err(error.into()),
        };
        self.meter.count_dead_letter();
        let own_route =
            self.routes.iter().find(|route| Some(&*route.input) == message.origin.topic);
        let (Some(route), Some(producer)) =
            (own_route.or(self.routes.first()), &mut outlet.producer)
        else {
            outlet.printed_dead_letters += 1;
            self.print(message, &reason, outlet.reads_lines);
            return Ok(());
        };
        if self.warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
            self.warned_at = Some(Instant::now());
            let reason = excerpt(reason.as_bytes(), 500);
            tracing::warn!(
                "{}: sending a bad record to {}: {reason}",
                self.label,
                route.topic.name
            );
        }
        let (step, step_input, stamped_on_append) =
            (&self.label, &route.input, route.input_stamps_on_append);
        Ok(DeadLetter {
            message,
            step,
            step_input,
            stamped_on_append,
            is_fused: route.is_fused,
            kind,
            reason: &reason,
        }
        .send(producer, &route.topic)?)
    }

    /// Standard error may be the dead letter's only copy, so it gets all of it.
    fn print(&self, message: Message<'_>, reason: &str, reads_lines: bool) {
        let payload = message.payload.unwrap_or_default();
        let place = match message.origin {
            Origin::UNKNOWN => String::new(),
            Origin { topic: Some(topic), partition, offset } => {
                format!(", offset {offset} of {topic}-{partition}")
            }
            Origin { offset, .. } if reads_lines => format!(", line {offset}"),
            Origin { offset, .. } => format!(", message {offset}"),
        };
        let opens_document =
            reads_lines && matches!(payload.trim_ascii_end().last(), Some(b'[' | b'{' | b','));
        let hint = if opens_document {
            " (if the input is one JSON document, give --whole-input)"
        } else {
            ""
        };
        let (reason, payload) =
            (excerpt(reason.as_bytes(), usize::MAX), excerpt(payload, usize::MAX));
        let letter =
            format!("dead letter from {}{place}: {reason}{hint}\n  {payload}\n", self.label);
        // The exit code still tells of it.
        std::io::stderr().write_all(letter.as_bytes()).ok();
    }
}

/// Refuses an input that has not come whole.
pub fn admit(input: Message<'_>) -> ferroflow_app::Result<()> {
    match input.headers.are_unreadable() {
        true => Err(Error::bad_record("its headers cannot be read; a record may have 100,000")),
        false => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Metrics;

    /// How many calls a step makes of an app that fails so often, its outputs and its dead letters.
    fn outcome(failures: usize, error: fn(String) -> Error) -> (usize, usize, u64) {
        let retry = Retry {
            attempts: 3,
            first_wait: Duration::ZERO,
            multiplier: 2.0,
            longest_wait: Duration::ZERO,
        };
        let mut step = Step::new("flaky", Vec::new(), retry, Metrics::default().step("flaky"));
        let (mut calls, mut outputs, mut outlet) = (0, Batch::default(), Outlet::default());
        let next = &mut Next { stages: &mut [], outlet: &mut outlet };
        let call = |out: &mut Output<'_>| {
            calls += 1;
            out.send(Message::new(b"output"));
            if calls > failures { Ok(()) } else { Err(error("failed".into())) }
        };
        step.run(Message::new(b"input"), &mut outputs, next, call).unwrap();
        (calls, outputs.len(), outlet.printed_dead_letters)
    }

    #[test]
    fn only_a_transient_failure_is_tried_again_and_failed_tries_emit_nothing() {
        assert_eq!(outcome(2, Error::Transient), (3, 1, 0));
        assert_eq!(outcome(3, Error::Transient), (3, 0, 1));
        assert_eq!(outcome(1, Error::BadRecord), (1, 0, 1));
    }
}
