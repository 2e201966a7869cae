//! A schedule whose next time a broker keeps, so that all processes together make each run once.

use std::time::SystemTime;

use super::trigger::{Moment, Trigger};
use crate::executor::Executor;
use crate::observe::{RunOutcome, ScheduleStatus};
use crate::origin::Origin;
use crate::time::{Due, Timestamp};

/// What a schedule does when its time has come and its last run has not ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overrun {
    /// That time is left out.
    Skip,
    /// One run follows at once.
    RunLate,
    /// It cannot happen, because the next time counts from the end of the run.
    Impossible,
}

/// It reads no clock: every time is one on the broker's.
pub struct StoredSchedule {
    trigger: Trigger,
    status: ScheduleStatus,
}

fn moment(time: SystemTime) -> Moment {
    Moment { monotonic: Timestamp::of_wall(time), wall: Timestamp::of_wall(time) }
}

fn time_of((Due::Monotonic(time) | Due::Wall(time)): Due) -> SystemTime {
    time.to_wall()
}

impl StoredSchedule {
    pub(crate) fn new(origin: Origin, executor: &Executor, trigger: Trigger) -> Self {
        Self { status: ScheduleStatus::list(executor.engine(), origin, trigger.describe()), trigger }
    }

    /// Two triggers with the same text give the same times after their first.
    pub fn describe(&self) -> String {
        self.trigger.describe()
    }

    /// What becomes of a time that falls into a run.
    pub fn overrun(&self) -> Overrun {
        match self.trigger {
            #[cfg(feature = "cron")]
            Trigger::Cron(_) => Overrun::Skip,
            Trigger::FixedRate { .. } => Overrun::RunLate,
            Trigger::FixedDelay { .. } | Trigger::Once { .. } => Overrun::Impossible,
        }
    }

    /// The time of the first run ever.
    pub fn first(&self, now: SystemTime) -> Option<SystemTime> {
        self.trigger.first(moment(now)).map(time_of)
    }

    /// The time after the one that was `due`. Those that have been missed by `now` are left out.
    pub fn next(&self, due: SystemTime, now: SystemTime) -> Option<SystemTime> {
        self.trigger.next(Due::Wall(Timestamp::of_wall(due)), Timestamp::of_wall(now), moment(now)).map(time_of)
    }

    /// Shows the time in snapshots and metrics.
    pub fn show_next_run(&self, time: Option<SystemTime>) {
        self.status.set_next_run(time);
    }

    /// Shows a run that this process has made.
    pub fn show_last_run(&self, began: SystemTime, outcome: RunOutcome) {
        self.status.set_last_run(began, outcome);
    }
}
