//! Runs a keyed processor on its state.

use ferroflow_app::{
    Batch, Error, KeyState, KeyedProcessor, Message, Millis, Origin, Outcome, Output, Timers,
};
use ferroflow_state::{Activity, Lane, Partition, Progress, Store};

use super::{Next, Tick};
use crate::bundle::{self, Content, Entry};
use crate::halt::{Halt, Result};
use crate::metrics::StateMeter;
use crate::step::Step;

/// Bounds on timers fired at a time, so that a flood of them cannot outlast a transaction.
const TIMERS_PER_RECORD: usize = 64;
const TIMERS_PER_TICK: usize = 1024;

pub struct Keeper {
    pub store: Store,
    pub meter: StateMeter,
    worker: Worker,
}

struct Worker {
    app: Box<dyn KeyedProcessor>,
    step: Step,
    /// For timers that follow a watermark.
    lateness: Option<Millis>,
    outputs: Batch,
    /// The outputs of the latest call.
    fresh: Batch,
}

impl Keeper {
    pub fn new(app: Box<dyn KeyedProcessor>, step: Step, store: Store, meter: StateMeter) -> Self {
        let lateness = match app.state_spec().timers {
            Timers::Watermark { lateness } => Some(lateness),
            Timers::None | Timers::RunOn => None,
        };
        Self {
            store,
            meter,
            worker: Worker {
                app,
                step,
                lateness,
                outputs: Batch::default(),
                fresh: Batch::default(),
            },
        }
    }

    /// Takes the bundles of one state partition.
    pub fn accept(&mut self, bundles: &Batch, next: &mut Next<'_>) -> Result<()> {
        let (state, worker) = (self.store.partition(bundles.partition), &mut self.worker);
        worker.outputs.clear();
        for record in bundles.iter() {
            let Some(bundle) = record.payload.and_then(bundle::decode) else {
                let Origin { topic, partition, offset } = record.origin;
                return Err(Halt::Fatal(format!(
                    "offset {offset} of partition {partition} of `{}` was written by another program, or by a later version of Ferroflow",
                    topic.unwrap_or_default()
                )));
            };
            let keeps_time = bundle.lane_count != bundle::NO_LANES;
            if keeps_time {
                state.clock().set_lane_count(bundle.lane_count);
            }
            match bundle.content {
                Content::Progress(lanes) => lanes
                    .into_iter()
                    .for_each(|(lane, progress)| state.clock().observe(lane, progress, false)),
                Content::Messages { lane, at, topic, partition, entries } => {
                    let time = entries.last().map_or(Millis::MIN, |entry| entry.lane_time);
                    worker.process_all(
                        entries,
                        Origin { topic, partition, offset: 0 },
                        keeps_time.then_some(lane),
                        state,
                        next,
                    )?;
                    if keeps_time {
                        state.clock().observe(
                            lane,
                            Progress { time, activity: Activity::Active, at },
                            true,
                        );
                    }
                }
            }
            state.clock().settle();
        }
        Ok(())
    }

    /// Fires timers and sweeps. Later stages see each partition as a lane, which is active while
    /// timers are due, and has ended only if all that feed it have.
    pub fn tick(&mut self, tick: &mut Tick, next: &mut Next<'_>) -> Result<bool> {
        let mut is_busy = false;
        self.worker.outputs.clear();
        for (lane, activity) in &mut tick.lanes {
            let state = self.store.partition(*lane as i32);
            next.outlet.lane = *lane;
            let has_timers = self.worker.fire_at_tick(state, next)?;
            self.worker.pass_on(state, next)?;
            let most = if has_timers {
                Activity::Active
            } else {
                state.clock().activity().max(Activity::Idle)
            };
            *activity = most.min(*activity);
            is_busy |= has_timers | state.sweep()?;
        }
        Ok(is_busy)
    }

    pub fn measure(&mut self) {
        let usage = self.store.usage();
        self.meter.keys.set(usage.keys_in_memory as i64);
        self.meter.memory_bytes.set(usage.memory_bytes as i64);
        self.meter.disk_bytes.set(usage.disk_bytes as i64);
    }
}

impl Worker {
    /// Takes the entries of one bundle, which came from `origin`'s topic and partition.
    /// They belong to no `lane` if they are replayed dead letters.
    fn process_all(
        &mut self,
        entries: Vec<Entry<'_>>,
        origin: Origin<'_>,
        lane: Option<Lane>,
        state: &mut Partition,
        next: &mut Next<'_>,
    ) -> Result<()> {
        if self.outputs.topic.as_deref() != origin.topic {
            self.outputs.topic = origin.topic.map(Into::into);
        }
        self.outputs.partition = origin.partition;
        let ceiling = lane.map_or(Millis::MIN, |lane| state.clock().ceiling(lane));
        let known_time = lane.map(|lane| state.clock().lane_time(lane));
        for Entry { key, time, lane_time, message } in entries {
            state.clock().advance_to(lane_time.min(ceiling));
            if self.lateness.is_none() {
                self.fire(state, state.stream_time(), TIMERS_PER_RECORD, next)?;
            }

            let message =
                Message { origin: Origin { offset: message.origin.offset, ..origin }, ..message };
            if let Some((lateness, known_time)) = self.lateness.zip(known_time)
                && let delay = known_time.max(lane_time).saturating_sub(time)
                && delay > lateness
            {
                let reason = format!(
                    "late: it trails its input partition by {delay} ms, and `watermark` allows {lateness}"
                );
                self.step.reject(message, Error::BadRecord(reason), next.outlet)?;
                continue;
            }
            let mut key_state = key.map(|digest| state.key(digest)).transpose()?;
            let mut out = Output::new(&mut self.fresh);
            let result = match &mut key_state {
                Some(key_state) => self.app.process(message, time, key_state, &mut out),
                None => {
                    out.send(message);
                    Ok(())
                }
            };
            match result.map(|()| out.outcome()) {
                Ok(outcome) => {
                    if self.keep_fresh(origin, key_state.as_mut(), next)?
                        || outcome != Outcome::Sent
                    {
                        self.step.meter.count(outcome);
                    }
                }
                Err(error) => {
                    self.fresh.clear();
                    self.step.reject(message, error, next.outlet)?;
                }
            }
        }
        self.pass_on(state, next)
    }

    fn fire_at_tick(&mut self, state: &mut Partition, next: &mut Next<'_>) -> Result<bool> {
        if self.lateness.is_none() {
            let time = state.clock().timer_time();
            return self.fire(state, time, TIMERS_PER_TICK, next);
        }
        let has_ended = state.clock().activity() == Activity::Ended;
        let time =
            if has_ended { Millis::MAX } else { state.stream_time().max(KeyState::AT_COMMIT + 1) };
        // These timers fire nowhere else, so they must keep up with the cells that records fill.
        self.fire(state, time, TIMERS_PER_TICK + 2 * state.changed_cells(), next)
    }

    /// Fires up to `limit` timers that are due before `time`, and tells whether more may be due.
    fn fire(
        &mut self,
        state: &mut Partition,
        time: Millis,
        limit: usize,
        next: &mut Next<'_>,
    ) -> Result<bool> {
        for _ in 0..limit {
            let Some(cell) = state.fire(time)? else { return Ok(false) };
            if self.lateness.is_some() {
                // What a flush has closed early stays closed.
                state.clock().advance_to(cell.due + 1);
            }
            let mut key_state = state.key(cell.digest)?;
            self.app.on_timer(&cell.value, &mut key_state, &mut Output::new(&mut self.fresh))?;
            self.keep_fresh(Origin::UNKNOWN, Some(&mut key_state), next)?;
            if self.outputs.is_full() {
                self.pass_on(state, next)?;
            }
        }
        Ok(true)
    }

    /// Moves the app's latest outputs to the rest, and tells whether the topic takes them all.
    ///
    /// One that it refuses is itself the dead letter, since it may stem from an earlier input. Its
    /// key is forgotten, or a replay of it would be dropped as a repeat.
    fn keep_fresh(
        &mut self,
        origin: Origin<'_>,
        mut state: Option<&mut KeyState<'_>>,
        next: &mut Next<'_>,
    ) -> Result<bool> {
        let mut takes_all = true;
        for output in self.fresh.iter() {
            let Some(refusal) = next.refusal([output].into_iter()) else {
                self.outputs.push(output);
                continue;
            };
            let output =
                Message { origin: Origin { offset: output.origin.offset, ..origin }, ..output };
            self.step.reject(output, Error::BadRecord(refusal), next.outlet)?;
            state.as_mut().map_or(Ok(()), |state| state.clear_mark())?;
            takes_all = false;
        }
        self.fresh.clear();
        Ok(takes_all)
    }

    fn pass_on(&mut self, state: &mut Partition, next: &mut Next<'_>) -> Result<()> {
        let outer = next.outlet.watermark.replace(state.clock().stream_time());
        let result = self.step.pass_on(&mut self.outputs, next);
        next.outlet.watermark = outer;
        result
    }
}
