//! What every app's call has in common: retries, dead letters and counts.

use std::io::Write;
use std::time::{Duration, Instant};

use ferroflow_app::{Batch, Error, Message, Origin, Output, excerpt};
use ferroflow_kafka::{DeadLetter, Topic};

use crate::halt::Result;
use crate::metrics::StepMeter;
use crate::stages::{Next, Outlet};

/// Spring's defaults: three tries in all.
const RETRY_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];
const WARNING_INTERVAL: Duration = Duration::from_secs(5);

/// Where the bad records from one of a step's input topics go.
#[derive(Clone)]
pub struct DeadLetterRoute {
    pub input: String,
    pub input_stamps_on_append: bool,
    pub topic: Topic,
}

pub struct Step {
    label: String,
    /// Empty with no broker.
    routes: Vec<DeadLetterRoute>,
    pub meter: StepMeter,
    warned_at: Option<Instant>,
}

impl Step {
    pub fn new(label: &str, routes: Vec<DeadLetterRoute>, meter: StepMeter) -> Self {
        Self { label: label.into(), routes, meter, warned_at: None }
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
        let (first, mut waits) = (outputs.len(), RETRY_WAITS.iter());
        let error = loop {
            let mut out = Output::new(outputs);
            let result = call(&mut out).map(|()| out.outcome());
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
                (Error::Transient(_), Some(wait)) => std::thread::sleep(*wait),
                _ => break error,
            }
        };
        self.reject(input, error, next.outlet)
    }

    /// Hands `outputs` on, and empties it.
    pub fn pass_on(&self, outputs: &mut Batch, next: &mut Next<'_>) -> Result<()> {
        self.meter.outputs.inc_by(outputs.len() as u64);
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
        Ok(DeadLetter { message, step, step_input, stamped_on_append, kind, reason: &reason }
            .send(producer, &route.topic)?)
    }

    /// With no broker, standard error is the dead letter's only copy, so it gets all of it.
    fn print(&self, message: Message<'_>, reason: &str, reads_lines: bool) {
        let payload = message.payload.unwrap_or_default();
        let place = match message.origin {
            Origin::UNKNOWN => String::new(),
            Origin { offset, .. } if reads_lines => format!(", line {offset}"),
            Origin { offset, .. } => format!(", message {offset}"),
        };
        let opens_document =
            reads_lines && matches!(payload.trim_ascii_end().last(), Some(b'[' | b'{'));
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
