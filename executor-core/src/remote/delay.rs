//! The delay of `after` or `at`, for a broker to store.

use std::time::{Duration, Instant, SystemTime};

use crate::context::current_delay;
use crate::time::{Clock, Due};

/// The earliest time at which a call may start.
#[derive(Clone, Copy, Debug)]
pub enum NotBefore {
    /// From `after`.
    Instant(Instant),
    /// From `at`.
    Wall(SystemTime),
}

impl NotBefore {
    /// The delay of the calls that this thread makes now, outside a test scope.
    pub fn current() -> Option<Self> {
        Some(match current_delay()? {
            Due::Monotonic(time) => {
                let left = time.since(Clock::default().now());
                Self::Instant(Instant::now() + left)
            }
            Due::Wall(time) => Self::Wall(time.to_wall()),
        })
    }

    /// It is zero once the time has come.
    pub fn time_left(self) -> Duration {
        match self {
            Self::Instant(time) => time.saturating_duration_since(Instant::now()),
            Self::Wall(time) => time.duration_since(SystemTime::now()).unwrap_or_default(),
        }
    }
}
