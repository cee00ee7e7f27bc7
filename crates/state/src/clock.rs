//! A state partition's sense of time, built from the progress of the inputs that feed it.

use std::collections::BTreeMap;

use ferroflow_message::Millis;
use ferroflow_message::wire::{self, Reader};

/// One input partition of a keyed processor.
pub type Lane = i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// The lane has records to read, or had one a moment ago.
    Active = 0,
    /// The lane is caught up and quiet.
    Idle = 1,
    /// The lane has ended for good, and nothing should be held back for it.
    Ended = 2,
}

/// How far a lane has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The highest record time so far; `Millis::MIN` before the first record.
    pub time: Millis,
    pub activity: Activity,
    /// When this was true, by the wall clock of the process that reads the lane.
    pub at: Millis,
}

impl Progress {
    pub fn encode(self, lane: Lane, out: &mut Vec<u8>) {
        [lane, self.time, self.at].into_iter().for_each(|number| wire::put_i64(out, number));
        out.push(self.activity as u8);
    }

    pub fn decode(reader: &mut Reader<'_>) -> Option<(Lane, Self)> {
        let (lane, time, at, [activity]) =
            (reader.i64()?, reader.i64()?, reader.i64()?, reader.array()?);
        let activity =
            *[Activity::Active, Activity::Idle, Activity::Ended].get(usize::from(activity))?;
        Some((lane, Self { time, activity, at }))
    }
}

/// Stream time follows the slowest active lane and never moves back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clock {
    stream_time: Millis,
    lanes: BTreeMap<Lane, Progress>,
    lane_count: usize,
    /// The wall time of the last sign of a record on any lane.
    last_record_at: Millis,
    /// A time that the active lanes have reached, and the wall time when they had. It counts once
    /// every idle lane says that it was still idle then: after an outage, "idle" is old news.
    proposal: Option<(Millis, Millis)>,
}

impl Default for Clock {
    fn default() -> Self {
        Self {
            stream_time: Millis::MIN,
            lanes: BTreeMap::new(),
            lane_count: 1,
            last_record_at: Millis::MIN,
            proposal: None,
        }
    }
}

impl Clock {
    /// The time by which marks expire. Only record times move it.
    pub fn stream_time(&self) -> Millis {
        self.stream_time
    }

    /// The time by which timers fire: stream time, which runs on by the wall clock while every
    /// lane is idle.
    pub fn timer_time(&self) -> Millis {
        match self.activity() {
            Activity::Active => self.stream_time,
            Activity::Idle => {
                let quiet = self.idle_until().saturating_sub(self.last_record_at).max(0);
                self.stream_time.saturating_add(quiet)
            }
            Activity::Ended => Millis::MAX,
        }
    }

    /// The activity of the busiest lane. One not heard from yet counts as active.
    pub fn activity(&self) -> Activity {
        let busiest = self.lanes.values().map(|lane| lane.activity).min();
        busiest.filter(|_| self.lanes.len() >= self.lane_count).unwrap_or(Activity::Active)
    }

    /// The highest time that the lane is known to have reached.
    pub fn lane_time(&self, lane: Lane) -> Millis {
        self.lanes.get(&lane).map_or(Millis::MIN, |known| known.time)
    }

    pub fn set_lane_count(&mut self, count: usize) {
        if count < self.lanes.len() {
            // The input was created anew: a lane that is gone must not hold time back.
            self.lanes.clear();
        }
        self.lane_count = count;
    }

    /// How far records of `lane` may move stream time with no further word from other lanes.
    pub fn ceiling(&self, lane: Lane) -> Millis {
        let others =
            || self.lanes.iter().filter(|(other, _)| **other != lane).map(|(_, other)| other);
        if others().count() + 1 < self.lane_count {
            return Millis::MIN;
        }
        others().map(|other| other.time).min().unwrap_or(Millis::MAX)
    }

    pub fn advance_to(&mut self, time: Millis) {
        self.stream_time = self.stream_time.max(time);
    }

    /// Takes in a lane's progress, which came with records or without.
    pub fn observe(&mut self, lane: Lane, progress: Progress, with_records: bool) {
        let known = self.lane_time(lane);
        if with_records || progress.time > known {
            self.last_record_at = self.last_record_at.max(progress.at);
        }
        self.lanes.insert(lane, Progress { time: progress.time.max(known), ..progress });
    }

    /// Moves stream time as far as the lanes observed so far allow.
    pub fn settle(&mut self) {
        if self.lanes.len() < self.lane_count {
            return;
        }
        let times = || self.lanes.values().map(|lane| lane.time);
        let active = self.lanes.values().filter(|lane| lane.activity == Activity::Active);
        let Some(target) = active.map(|lane| lane.time).min().or(times().max()) else { return };
        let slowest = times().min().unwrap_or(target);
        self.advance_to(slowest);

        let idle_until = self.idle_until();
        for (time, at) in self.proposal.take().into_iter().chain([(target, self.last_record_at)]) {
            if idle_until < at {
                self.proposal = Some((time, at));
                break;
            }
            self.advance_to(time.min(target));
        }
    }

    /// The wall time up to which every lane that is not active is known to have been so.
    fn idle_until(&self) -> Millis {
        let idle = self.lanes.values().filter(|lane| lane.activity != Activity::Active);
        idle.map(|lane| lane.at).min().unwrap_or(Millis::MAX)
    }

    /// Whether anything but wall times differs. An idle stream need not write those down.
    pub(crate) fn moved_since(&self, earlier: &Self) -> bool {
        let place =
            |(lane, progress): (&Lane, &Progress)| (*lane, progress.time, progress.activity);
        self.stream_time != earlier.stream_time
            || !self.lanes.iter().map(place).eq(earlier.lanes.iter().map(place))
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        for number in [self.stream_time, self.last_record_at, self.lane_count as i64] {
            wire::put_i64(out, number);
        }
        self.lanes.iter().for_each(|(lane, progress)| progress.encode(*lane, out));
    }

    pub(crate) fn decode(reader: &mut Reader<'_>) -> Option<Self> {
        let mut clock = Self {
            stream_time: reader.i64()?,
            last_record_at: reader.i64()?,
            lane_count: reader.i64()?.try_into().ok()?,
            ..Self::default()
        };
        while !reader.is_empty() {
            let (lane, progress) = Progress::decode(reader)?;
            clock.lanes.insert(lane, progress);
        }
        Some(clock)
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::{Active, Ended, Idle};
    use super::*;

    const NONE: Millis = Millis::MIN;

    /// A lane, its time, its activity and the wall time.
    type Word = (Lane, Millis, Activity, Millis);

    /// Each step is a lane's word, then the stream time and timer time that it leads to.
    fn check(lane_count: usize, steps: &[(Word, Millis, Millis)]) {
        let mut clock = Clock::default();
        clock.set_lane_count(lane_count);
        for &(word @ (lane, time, activity, at), stream_time, timer_time) in steps {
            clock.observe(lane, Progress { time, activity, at }, false);
            clock.settle();
            assert_eq!(
                (clock.stream_time(), clock.timer_time()),
                (stream_time, timer_time),
                "{word:?}"
            );
        }
    }

    #[test]
    fn time_follows_the_slowest_lane_once_all_are_heard() {
        check(
            2,
            &[
                ((0, 900, Active, 1), NONE, NONE),
                ((1, 100, Active, 2), 100, 100),
                ((1, 950, Active, 3), 900, 900),
                ((0, 50, Active, 4), 900, 900),
            ],
        );
    }

    #[test]
    fn an_idle_lane_is_left_out_only_as_far_as_it_vouches() {
        check(
            2,
            &[
                ((1, NONE, Idle, 10), NONE, NONE),
                ((0, 100, Active, 9), 100, 100),
                ((0, 200, Active, 11), 100, 100),
                ((0, 300, Active, 13), 100, 100),
                ((1, NONE, Idle, 12), 200, 200),
                // After an outage the other lane turns out to have a backlog too.
                ((0, 9000, Active, 5000), 200, 200),
                ((1, 250, Active, 5001), 250, 250),
            ],
        );
    }

    #[test]
    fn only_timers_run_on_while_all_lanes_are_idle() {
        check(
            2,
            &[
                ((0, 100, Active, 1000), NONE, NONE),
                ((1, 70, Idle, 1000), 100, 100),
                ((0, 100, Idle, 1600), 100, 100),
                ((1, 70, Idle, 1500), 100, 600),
                ((1, 110, Active, 1700), 100, 100),
                ((1, 110, Ended, 1800), 100, 100),
                ((0, 100, Ended, 1800), 110, Millis::MAX),
            ],
        );
    }
}
