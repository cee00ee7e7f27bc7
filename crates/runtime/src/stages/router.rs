//! Sends each message to its key's state partition, and each lane's progress to all of them.

use std::collections::BTreeMap;

use ferroflow_app::{Batch, Error, KeyedProcessor, Message, Millis, Outcome, Route, Timers};
use ferroflow_state::{Activity, Lane, Progress};

use super::{Next, Tick};
use crate::bundle::{self, Entry};
use crate::halt::Result;
use crate::step::{Step, admit};

/// One wrong clock upstream must not expire every key.
const MAX_TIME_AHEAD: Millis = 3_600_000;
/// How long a lane that is caught up must be quiet to count as idle.
const QUIET: Millis = 500;
const REPORT_INTERVAL: u64 = 500;
/// With no news and no timers, a report only lets other instances' lanes expire keys.
const IDLE_REPORT_INTERVAL: u64 = 10_000;
const BUNDLE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
struct LaneTime {
    highest: Millis,
    /// `highest`, but no further than an earlier keyed step has come.
    vouched: Millis,
    last_record_at: Millis,
    /// Whether the lane has had records, but none with a plausible time.
    follows_clock: bool,
}

pub struct Router {
    app: Box<dyn KeyedProcessor>,
    step: Step,
    has_timers: bool,
    has_event_time: bool,
    /// False for a replay, whose records must not move the running stream's time.
    keeps_time: bool,
    /// The largest message that the shuffle takes.
    capacity: usize,
    lanes: BTreeMap<Lane, LaneTime>,
    lane_count: usize,
    /// One for each state partition.
    bundles: Vec<Vec<u8>>,
    outbound: Batch,
    reported: Vec<(Lane, Progress)>,
    reported_at: Millis,
    considered_at: Millis,
    /// Whether all lanes were last reported idle, and no timer waits for further reports.
    is_resting: bool,
}

impl Router {
    pub fn new(
        app: Box<dyn KeyedProcessor>,
        step: Step,
        partitions: usize,
        bundle_capacity: usize,
        keeps_time: bool,
    ) -> Self {
        let spec = app.state_spec();
        Self {
            has_timers: spec.timers != Timers::None,
            has_event_time: spec.has_event_time,
            keeps_time,
            app,
            step,
            capacity: bundle_capacity.saturating_sub(bundle::OVERHEAD),
            lanes: BTreeMap::new(),
            lane_count: 1,
            bundles: vec![Vec::new(); partitions],
            outbound: Batch::default(),
            reported: Vec::new(),
            reported_at: 0,
            considered_at: 0,
            is_resting: false,
        }
    }

    /// Starts again with these lanes of `lane_count`, each at the time that it was committed with.
    pub fn reset(
        &mut self,
        lane_count: usize,
        lanes: impl Iterator<Item = (Lane, Option<Millis>)>,
        now: Millis,
    ) {
        let start = |time: Millis| LaneTime::new(time, now);
        self.lanes = lanes.map(|(lane, time)| (lane, start(time.unwrap_or(Millis::MIN)))).collect();
        self.lane_count = if self.keeps_time { lane_count } else { bundle::NO_LANES };
        self.bundles.iter_mut().for_each(Vec::clear);
        self.reported.clear();
        self.considered_at = 0;
    }

    pub fn lane_time(&self, lane: Lane) -> Option<Millis> {
        self.lanes.get(&lane).map(|lane| lane.vouched).filter(|time| *time != Millis::MIN)
    }

    pub fn accept(&mut self, batch: &Batch, next: &mut Next<'_>) -> Result<()> {
        let (lane, now, watermark) =
            (next.outlet.lane, next.outlet.now, next.outlet.watermark.unwrap_or(Millis::MAX));
        let fresh = LaneTime::new(Millis::MIN, now);
        let clock = self.lanes.entry(lane).or_insert(fresh);
        clock.last_record_at = now;
        if std::mem::take(&mut self.is_resting) {
            // These records make the lane active, so its rest is news again.
            self.reported.clear();
        }
        for input in batch.iter() {
            let route = admit(input).and_then(|()| self.app.route(input));
            let time = match route {
                Ok(Route::Send { time, .. }) => clock.admit(time, now, watermark),
                _ if self.has_event_time => clock.highest,
                // A lane of nothing but dropped and bad records must not hold time still.
                _ => clock.admit(input.timestamp, now, watermark),
            };
            let (key, message) = match route {
                Ok(Route::Send { message, .. }) if message.size() > self.capacity => {
                    let reason = format!(
                        "a record of {} bytes does not fit the shuffle topic",
                        message.size()
                    );
                    self.step.reject(input, Error::BadRecord(reason), next.outlet)?;
                    continue;
                }
                Ok(Route::Send { key, message, .. }) => (key, message),
                Ok(Route::Filter(reason)) => {
                    self.step.meter.count(Outcome::Filtered(reason));
                    continue;
                }
                Err(error) => {
                    self.step.reject(input, error, next.outlet)?;
                    continue;
                }
            };
            let entry = Entry { key, time, lane_time: clock.vouched, message };
            let count = self.bundles.len();
            let partition = key.map_or(lane as usize % count, |digest| digest.partition(count));
            let open = &mut self.bundles[partition];
            if open.len() + message.size() > BUNDLE_BYTES.min(self.capacity) {
                ship(open, partition, &mut self.outbound, next)?;
            }
            if open.is_empty() {
                bundle::begin_messages(open, self.lane_count, lane, now, batch);
            }
            bundle::put_entry(open, &entry);
        }
        self.ship_all(next)
    }

    /// Whether a tick at `now` would look at the lanes' activity.
    pub fn is_report_due(&self, now: Millis) -> bool {
        let interval = if self.is_resting { IDLE_REPORT_INTERVAL } else { REPORT_INTERVAL };
        now.abs_diff(self.considered_at) >= interval
    }

    pub fn tick(&mut self, tick: &Tick, next: &mut Next<'_>) -> Result<()> {
        let now = tick.at;
        if !self.keeps_time || !(self.is_report_due(now) || tick.is_last) {
            return Ok(());
        }
        self.considered_at = now;
        // Not at once, or one bad time at the head of an old backlog would expire all its keys.
        for clock in self.lanes.values_mut().filter(|clock| clock.follows_clock) {
            (clock.highest, clock.vouched) = (clock.last_record_at, clock.last_record_at);
        }
        let progress = |&(lane, activity): &(Lane, Activity)| {
            let clock = self.lanes.get(&lane)?;
            let is_quiet = tick.is_last || now - clock.last_record_at >= QUIET;
            let activity = if is_quiet { activity } else { Activity::Active };
            let time = if activity == Activity::Active { clock.vouched } else { clock.highest };
            Some((lane, Progress { time, activity, at: now }))
        };
        let report: Vec<_> = tick.lanes.iter().filter_map(progress).collect();
        self.is_resting =
            !self.has_timers && report.iter().all(|(_, lane)| lane.activity == Activity::Idle);
        let gist = |(lane, progress): &(Lane, Progress)| (*lane, progress.time, progress.activity);
        let is_news = !report.iter().map(gist).eq(self.reported.iter().map(gist));
        let is_stale = now.abs_diff(self.reported_at) >= IDLE_REPORT_INTERVAL;
        if report.is_empty() || !(is_news || is_stale || self.has_timers || tick.is_last) {
            return Ok(());
        }
        self.bundles
            .iter_mut()
            .for_each(|open| bundle::put_progress(open, self.lane_count, &report));
        (self.reported, self.reported_at) = (report, now);
        self.ship_all(next)
    }

    fn ship_all(&mut self, next: &mut Next<'_>) -> Result<()> {
        let mut bundles = self.bundles.iter_mut().enumerate();
        bundles.try_for_each(|(partition, open)| ship(open, partition, &mut self.outbound, next))
    }
}

impl LaneTime {
    fn new(time: Millis, now: Millis) -> Self {
        Self { highest: time, vouched: time, last_record_at: now, follows_clock: false }
    }

    /// Moves the lane on to a record's time, and returns the time that the record counts as.
    fn admit(&mut self, time: Millis, now: Millis, watermark: Millis) -> Millis {
        // A negative time is Kafka's way of saying that there is none.
        if !(0..=now + MAX_TIME_AHEAD).contains(&time) {
            self.follows_clock |= self.highest == Millis::MIN;
            return if self.follows_clock { now } else { self.highest };
        }
        self.follows_clock = false;
        self.highest = self.highest.max(time);
        self.vouched = self.vouched.max(self.highest.min(watermark));
        time
    }
}

fn ship(
    bundle: &mut Vec<u8>,
    partition: usize,
    outbound: &mut Batch,
    next: &mut Next<'_>,
) -> Result<()> {
    if bundle.is_empty() {
        return Ok(());
    }
    outbound.clear();
    outbound.partition = partition as i32;
    outbound.push(Message::new(bundle));
    bundle.clear();
    next.send(outbound)
}
