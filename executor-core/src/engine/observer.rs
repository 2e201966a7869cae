//! The one outside party that may follow all executors: the `metrics` feature.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::{Config, Engine, Stats, live};
use crate::context::Stopwatch;
use crate::context::TimeRecorder;
use crate::context::WarnAfter;
use crate::origin::Origin;

/// Follows the executors of the process.
pub trait Observer: Sync {
    /// Is told of each executor once, and says where the times of its calls go.
    fn adopt(&self, executor: Probe) -> &'static dyn TimeRecorder;

    /// Some executor's figures have changed, or are about to. It must be quick, and take no lock.
    fn stir(&self);
}

static OBSERVER: OnceLock<&'static dyn Observer> = OnceLock::new();

/// Has `observer` follow all executors, present and future. Only the first observer counts.
pub fn observe(observer: &'static dyn Observer) {
    OBSERVER.get_or_init(|| observer);
    live::all().iter().for_each(Engine::meet_observer);
}

#[inline]
pub(super) fn stir() {
    if let Some(observer) = OBSERVER.get() {
        observer.stir();
    }
}

/// Reads an executor's figures, also after its end, without keeping it running.
pub struct Probe(Arc<Engine>);

impl Probe {
    /// The executor's name.
    pub fn name(&self) -> &Arc<str> {
        self.0.name()
    }

    /// The gauges and counts at this moment.
    pub fn stats(&self) -> Stats {
        self.0.stats()
    }

    /// The settings in force; `None` once the executor has terminated.
    pub fn config(&self) -> Option<Config> {
        self.0.peek(|state| (!state.terminated).then(|| state.config.clone()))
    }

    /// Whether the counts are final: nothing is left that could even make a call to be refused.
    pub fn is_final(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

/// Who wants the times of an executor's calls.
pub(super) struct Clock {
    /// Whether anybody does: all that the usual call reads.
    is_on: AtomicBool,
    timer: OnceLock<&'static dyn TimeRecorder>,
    limit: Option<WarnAfter>,
}

impl Clock {
    pub(super) fn new(executor: &Arc<str>, config: &Config) -> Self {
        let limit = config.warn_after.map(|limit| WarnAfter { executor: executor.clone(), limit });
        Self { is_on: AtomicBool::new(limit.is_some()), timer: OnceLock::new(), limit }
    }

    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    pub(super) fn stopwatch_for_new_call(&self, origin: Origin) -> Option<Stopwatch> {
        self.is_on().then(|| {
            stir();
            Stopwatch::new(origin, self.timer.get().copied(), self.limit.clone())
        })
    }
}

impl Engine {
    pub(super) fn meet_observer(self: &Arc<Self>) {
        let Some(observer) = OBSERVER.get() else { return };
        self.clock.timer.get_or_init(|| observer.adopt(Probe(self.clone())));
        self.clock.is_on.store(true, Relaxed);
        observer.stir();
    }
}
