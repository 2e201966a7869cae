//! The delay of `after` or `at`, for a broker to store.

use std::time::{Duration, SystemTime};

use crate::context::current_delay_and_start;
use crate::time::Due;

/// The earliest time at which a call may start.
#[derive(Clone, Copy, Debug)]
pub enum NotBefore {
    /// From `after`. It counts from when the call is stored, so calls with equal delays keep their order.
    After(Duration),
    /// From `at`.
    At(SystemTime),
}

impl NotBefore {
    /// The delay of the calls that this thread makes now.
    pub fn current() -> Option<Self> {
        Some(match current_delay_and_start()? {
            (Due::Monotonic(time), start) => Self::After(time.since(start)),
            (Due::Wall(time), _) => Self::At(time.to_wall()),
        })
    }

    /// How long a call waits that is stored now.
    pub fn wait(self) -> Duration {
        match self {
            Self::After(delay) => delay,
            Self::At(time) => time.duration_since(SystemTime::now()).unwrap_or_default(),
        }
    }
}
