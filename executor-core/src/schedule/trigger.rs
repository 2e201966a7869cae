//! When a schedule's runs are due.

use std::time::Duration;

use crate::time::{Due, Timestamp};

/// One moment, on both clocks.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) monotonic: Timestamp,
    pub(crate) wall: Timestamp,
}

#[derive(Clone)]
pub(crate) enum Trigger {
    #[cfg(feature = "cron")]
    Cron(crate::cron::Cron),
    FixedRate {
        initial_delay: Duration,
        period: Duration,
    },
    FixedDelay {
        initial_delay: Duration,
        delay: Duration,
    },
    Once {
        initial_delay: Duration,
    },
}

impl Trigger {
    pub(super) fn first(&self, now: Moment) -> Option<Due> {
        match *self {
            #[cfg(feature = "cron")]
            Self::Cron(ref cron) => next_match(cron, now.wall),
            Self::FixedRate { initial_delay, .. }
            | Self::FixedDelay { initial_delay, .. }
            | Self::Once { initial_delay } => Some(Due::Monotonic(now.monotonic + initial_delay)),
        }
    }

    /// The run after one that was `due`, `began` and has ended `now`.
    pub(super) fn next(&self, due: Due, began: Timestamp, now: Moment) -> Option<Due> {
        let (Due::Monotonic(due) | Due::Wall(due)) = due;
        match *self {
            // A wall clock that has been set back must not bring the same time round again.
            #[cfg(feature = "cron")]
            Self::Cron(ref cron) => next_match(cron, now.wall.max(due)),
            // The last run stands for every time up to its start, so of the times missed since only one is made up.
            Self::FixedRate { period, .. } => {
                let into_period = began.since(due).as_nanos() % period.as_nanos();
                Some(Due::Monotonic(began.max(due) + (period - Duration::from_nanos(into_period as u64))))
            }
            Self::FixedDelay { delay, .. } => Some(Due::Monotonic(now.monotonic + delay)),
            Self::Once { .. } => None,
        }
    }

    pub(super) fn describe(&self) -> String {
        let show = crate::time::duration::show;
        match self {
            #[cfg(feature = "cron")]
            Self::Cron(cron) => format!("cron {cron}"),
            Self::FixedRate { period, .. } => format!("fixed_rate {}", show(period)),
            Self::FixedDelay { delay, .. } => format!("fixed_delay {}", show(delay)),
            Self::Once { initial_delay } => format!("initial_delay {}", show(initial_delay)),
        }
    }
}

#[cfg(feature = "cron")]
fn next_match(cron: &crate::cron::Cron, after: Timestamp) -> Option<Due> {
    cron.next_after(after.to_wall()).map(|time| Due::Wall(Timestamp::of_wall(time)))
}
