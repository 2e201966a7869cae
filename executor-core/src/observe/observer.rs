//! The one outside party that may follow all executors: the `metrics` feature.

use std::sync::{Arc, OnceLock};

use super::schedules::{self, ScheduleSnapshot};
use super::stats::Stats;
use crate::config::Config;
use crate::context::TimeRecorder;
use crate::engine::{self, Engine};

/// Follows the executors of the process.
#[derive(Clone, Copy)]
pub struct Observer {
    /// Is told of each executor once, and says where the times of its calls go.
    pub on_new_executor: fn(ExecutorView) -> &'static dyn TimeRecorder,
    /// Some executor's figures have changed, or are about to. It must be quick, and take no lock.
    pub on_change: fn(),
}

static OBSERVER: OnceLock<Observer> = OnceLock::new();

/// Has `observer` follow all executors, present and future. Only the first observer counts.
pub fn observe(observer: Observer) {
    engine::on_change(OBSERVER.get_or_init(|| observer).on_change);
    engine::all().iter().for_each(introduce);
}

/// Tells the observer, if there is one, of an executor.
pub(crate) fn introduce(engine: &Arc<Engine>) {
    if let Some(observer) = OBSERVER.get() {
        engine.instruments().record_times(|| (observer.on_new_executor)(ExecutorView(engine.clone())));
    }
}

/// Reads an executor's figures, also after its end, without keeping it running.
pub struct ExecutorView(Arc<Engine>);

impl ExecutorView {
    /// The executor's name.
    pub fn name(&self) -> &Arc<str> {
        self.0.name()
    }

    /// The gauges and counts at this moment.
    pub fn stats(&self) -> Stats {
        Stats::of(&self.0)
    }

    /// The schedules that have been started on it.
    pub fn schedules(&self) -> Vec<ScheduleSnapshot> {
        schedules::all_of(&self.0)
    }

    /// The settings in force; `None` once the executor has terminated.
    pub fn config(&self) -> Option<Config> {
        self.0.read(|state| (!state.is_terminated()).then(|| state.config().clone()))
    }

    /// Whether the counts are final, because nothing is left that could make another call.
    pub fn is_final(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}
