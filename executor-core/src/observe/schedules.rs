//! Where each schedule stands.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::engine::{self, Engine, Phase};
use crate::error::TaskErrorKind;
use crate::exit_state;
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::sys::lock;

/// One `#[scheduled]` attribute at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ScheduleSnapshot {
    /// The path of the function.
    pub function: &'static str,
    /// When it runs, such as `fixed_rate 1m`.
    pub trigger: String,
    /// It is `None` while a run is in progress, and if there will be no other.
    pub next_run: Option<SystemTime>,
    /// When the last run that has ended began.
    pub last_run: Option<SystemTime>,
    /// How that run ended.
    pub last_outcome: Option<RunOutcome>,
}

/// How a run of a schedule ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum RunOutcome {
    /// The function returned, and not an `Err`.
    Succeeded,
    /// The call ended with an error of this kind.
    Failed(TaskErrorKind),
}

impl RunOutcome {
    pub(crate) fn of(outcome: Result<(), TaskErrorKind>) -> Self {
        outcome.map_or_else(Self::Failed, |()| Self::Succeeded)
    }
}

/// The second part of the key keeps the schedules in the order in which they were started.
type Key = (ExecutorId, u64);

static SCHEDULES: Mutex<BTreeMap<Key, ScheduleSnapshot>> = Mutex::new(BTreeMap::new());

/// A schedule's entry in the snapshots of its executor, until this is dropped.
pub(crate) struct ScheduleStatus(Key);

impl ScheduleStatus {
    pub(crate) fn list(engine: &Arc<Engine>, origin: Origin, trigger: String) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let key = (engine.id(), NEXT.fetch_add(1, Relaxed));
        let function = origin.function();
        lock(&SCHEDULES)
            .insert(key, ScheduleSnapshot { function, trigger, next_run: None, last_run: None, last_outcome: None });
        Self(key)
    }

    pub(crate) fn set_next_run(&self, time: Option<SystemTime>) {
        self.update(|schedule| schedule.next_run = time);
    }

    pub(crate) fn set_last_run(&self, began: SystemTime, outcome: RunOutcome) {
        self.update(|schedule| (schedule.last_run, schedule.last_outcome) = (Some(began), Some(outcome)));
    }

    fn update(&self, change: impl FnOnce(&mut ScheduleSnapshot)) {
        lock(&SCHEDULES).get_mut(&self.0).map(change);
        engine::notify_changed();
    }
}

impl Drop for ScheduleStatus {
    fn drop(&mut self) {
        lock(&SCHEDULES).remove(&self.0);
    }
}

pub(super) fn all_of(engine: &Engine) -> Vec<ScheduleSnapshot> {
    let goes_on = !schedules_have_stopped(engine);
    let show = |schedule: &ScheduleSnapshot| ScheduleSnapshot {
        next_run: schedule.next_run.filter(|_| goes_on),
        ..schedule.clone()
    };
    lock(&SCHEDULES).range((engine.id(), 0)..=(engine.id(), u64::MAX)).map(|(_, schedule)| show(schedule)).collect()
}

/// Executors that are made after a drain, as in a later test, work as usual.
pub(crate) fn schedules_have_stopped(engine: &Engine) -> bool {
    !matches!(exit_state::phase(), exit_state::Phase::Running | exit_state::Phase::Drained)
        || engine.phase() > Phase::Open
}

impl fmt::Display for ScheduleSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole_seconds = |later: SystemTime, earlier| later.duration_since(earlier).unwrap_or_default().as_secs();
        write!(f, "`{}` on {}", self.function, self.trigger)?;
        if let Some(next) = self.next_run {
            write!(f, ", next in {}s", whole_seconds(next, SystemTime::now()))?;
        }
        match self.last_run.zip(self.last_outcome) {
            None => Ok(()),
            Some((began, RunOutcome::Succeeded)) => {
                write!(f, ", succeeded {}s ago", whole_seconds(SystemTime::now(), began))
            }
            Some((began, RunOutcome::Failed(kind))) => {
                write!(f, ", ended as {kind:?} {}s ago", whole_seconds(SystemTime::now(), began))
            }
        }
    }
}
