use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use ferroflow_kafka::{Cluster, Watch};

/// No wait of a healthy thread is this long without a sign of life, whatever the broker does.
const STALL_LIMIT: Duration = Duration::from_secs(60);

/// What the probes report, and the orders to pause and to stop.
pub struct Health {
    began: Instant,
    pulses: Mutex<Vec<Weak<Pulse>>>,
    is_started: AtomicBool,
    is_stopping: AtomicBool,
    is_paused: AtomicBool,
    pub cluster: OnceLock<Cluster>,
}

impl Health {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            began: Instant::now(),
            pulses: Mutex::default(),
            is_started: false.into(),
            is_stopping: false.into(),
            is_paused: false.into(),
            cluster: OnceLock::new(),
        })
    }

    /// A pulse for one thread, which counts for as long as it is kept.
    pub fn pulse(self: &Arc<Self>) -> Arc<Pulse> {
        let pulse = Arc::new(Pulse { health: self.clone(), last_beat: self.seconds().into() });
        self.pulses.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&pulse));
        pulse
    }

    /// Whether every loop is turning.
    pub fn is_live(&self) -> bool {
        let pulses = self.pulses.lock().unwrap_or_else(PoisonError::into_inner);
        let mut beats =
            pulses.iter().filter_map(Weak::upgrade).map(|pulse| pulse.last_beat.load(Relaxed));
        beats.all(|beat| beat + STALL_LIMIT.as_secs() > self.seconds())
    }

    /// Whether the stream is set up and its broker answers. Restoring state counts as ready.
    pub fn is_ready(&self) -> bool {
        self.is_started.load(Relaxed)
            && !self.is_stopping()
            && self.cluster.get().is_none_or(Cluster::is_reachable)
    }

    pub fn note_started(&self) {
        self.is_started.store(true, Relaxed);
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Relaxed);
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    fn seconds(&self) -> u64 {
        self.began.elapsed().as_secs()
    }
}

pub struct Pulse {
    pub health: Arc<Health>,
    last_beat: AtomicU64,
}

impl Watch for Pulse {
    fn is_stopping(&self) -> bool {
        self.last_beat.store(self.health.seconds(), Relaxed);
        self.health.is_stopping()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn liveness_fails_only_while_a_kept_pulse_is_silent() {
        let mut health = Health::new();
        Arc::get_mut(&mut health).unwrap().began -= STALL_LIMIT;
        let pulse = health.pulse();
        assert!(health.is_live());
        pulse.last_beat.store(0, Relaxed);
        assert!(!health.is_live());
        pulse.is_stopping();
        assert!(health.is_live());
        pulse.last_beat.store(0, Relaxed);
        drop(pulse);
        assert!(health.is_live());
    }
}
