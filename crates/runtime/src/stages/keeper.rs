//! Runs a keyed processor on its state.

use ferroflow_app::{Batch, Error, KeyedProcessor, Message, Millis, Origin, Output};
use ferroflow_state::{Activity, Partition, Progress, Store};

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
    outputs: Batch,
    timer_outputs: Batch,
}

impl Keeper {
    pub fn new(app: Box<dyn KeyedProcessor>, step: Step, store: Store, meter: StateMeter) -> Self {
        Self {
            store,
            meter,
            worker: Worker {
                app,
                step,
                outputs: Batch::default(),
                timer_outputs: Batch::default(),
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
            state.clock().set_lane_count(bundle.lane_count);
            match bundle.content {
                Content::Progress(lanes) => lanes
                    .into_iter()
                    .for_each(|(lane, progress)| state.clock().observe(lane, progress, false)),
                Content::Messages { lane, at, topic, partition, entries } => {
                    if worker.outputs.topic.as_deref() != topic {
                        worker.outputs.topic = topic.map(Into::into);
                    }
                    worker.outputs.partition = partition;
                    let (ceiling, mut time) = (state.clock().ceiling(lane), Millis::MIN);
                    for entry in entries {
                        time = entry.lane_time;
                        state.clock().advance_to(time.min(ceiling));
                        let origin = Origin { topic, partition, ..entry.message.origin };
                        worker.process(
                            Entry { message: Message { origin, ..entry.message }, ..entry },
                            state,
                            next,
                        )?;
                    }
                    state.clock().observe(
                        lane,
                        Progress { time, activity: Activity::Active, at },
                        true,
                    );
                    worker.pass_on(state, next)?;
                }
            }
            state.clock().settle();
        }
        Ok(())
    }

    /// Fires timers and sweeps. Later stages then see each partition as a lane that is no more
    /// idle than the lanes that feed it.
    pub fn tick(&mut self, tick: &mut Tick, next: &mut Next<'_>) -> Result<bool> {
        let mut is_busy = false;
        self.worker.outputs.clear();
        for (lane, activity) in &mut tick.lanes {
            let state = self.store.partition(*lane as i32);
            next.outlet.lane = *lane;
            let time = state.clock().timer_time();
            let has_timers = self.worker.fire(state, time, TIMERS_PER_TICK, next)?;
            self.worker.pass_on(state, next)?;
            *activity =
                if has_timers { Activity::Active } else { state.clock().activity().min(*activity) };
            is_busy |= has_timers | state.sweep()?;
        }
        Ok(is_busy)
    }

    pub fn measure(&self) {
        let usage = self.store.usage();
        self.meter.keys.set(usage.keys_in_memory as i64);
        self.meter.memory_bytes.set(usage.memory_bytes as i64);
        self.meter.disk_bytes.set(usage.disk_bytes as i64);
    }
}

impl Worker {
    fn process(
        &mut self,
        entry: Entry<'_>,
        state: &mut Partition,
        next: &mut Next<'_>,
    ) -> Result<()> {
        let Entry { key, time, message, .. } = entry;
        let stream_time = state.clock().stream_time();
        self.fire(state, stream_time, TIMERS_PER_RECORD, next)?;
        self.step.run(message, &mut self.outputs, next, |out| match key {
            Some(digest) => self.app.process(message, time, &mut state.key(digest)?, out),
            None => {
                out.send(message);
                Ok(())
            }
        })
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
            self.timer_outputs.clear();
            self.app.on_timer(
                &cell.value,
                &mut state.key(cell.digest)?,
                &mut Output::new(&mut self.timer_outputs),
            )?;
            for output in self.timer_outputs.iter() {
                let output = Message { origin: Origin::UNKNOWN, ..output };
                match next.refusal([output].into_iter()) {
                    // There is no input left to take the blame.
                    Some(refusal) => {
                        self.step.reject(output, Error::BadRecord(refusal), next.outlet)?
                    }
                    None => self.outputs.push(output),
                }
            }
            if self.outputs.is_full() {
                self.pass_on(state, next)?;
            }
        }
        Ok(true)
    }

    fn pass_on(&mut self, state: &mut Partition, next: &mut Next<'_>) -> Result<()> {
        let outer = std::mem::replace(&mut next.outlet.watermark, state.clock().stream_time());
        let result = self.step.pass_on(&mut self.outputs, next);
        next.outlet.watermark = outer;
        result
    }
}
