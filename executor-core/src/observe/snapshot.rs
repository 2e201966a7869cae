//! A look at all executors at once.

use std::fmt;

use super::schedules::{self, ScheduleSnapshot};
use super::stats::{RunningTask, Stats};
use crate::config::Config;
use crate::context::Inherited;
use crate::engine::{self, Engine};

/// One executor at one moment. `Display` gives a line for it and one for each running task and schedule.
///
/// With the feature `serde` it implements `Serialize`.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ExecutorSnapshot {
    /// The executor's name.
    pub name: String,
    /// The settings in force.
    pub config: Config,
    /// The gauges and counts.
    pub stats: Stats,
    /// The calls whose bodies are running.
    pub running: Vec<RunningTask>,
    /// The schedules that have been started on it.
    pub schedules: Vec<ScheduleSnapshot>,
}

/// Every executor that has not terminated, oldest first. In a test scope, those of the scope.
pub fn snapshot() -> Vec<ExecutorSnapshot> {
    let scope = Inherited::current().scope;
    engine::all().iter().filter(|engine| engine.scope() == scope).map(|engine| ExecutorSnapshot::of(engine)).collect()
}

impl ExecutorSnapshot {
    pub(crate) fn of(engine: &Engine) -> Self {
        Self {
            name: engine.name().to_string(),
            config: engine.read(|state| state.config().clone()),
            stats: Stats::of(engine),
            running: RunningTask::all_of(engine),
            schedules: schedules::all_of(engine),
        }
    }
}

impl fmt::Display for ExecutorSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Stats { pool_size, active, queued, .. } = self.stats;
        write!(f, "executor `{}`: {pool_size} threads, {active} active, {queued} queued", self.name)?;
        self.stats.held().try_for_each(|held| write!(f, ", {held}"))?;
        self.running.iter().try_for_each(|task| write!(f, "\n  {task}"))?;
        self.schedules.iter().try_for_each(|schedule| write!(f, "\n  {schedule}"))
    }
}
