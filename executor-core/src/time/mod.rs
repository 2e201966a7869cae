//! Clocks, the one timer, and the spelling of durations.

mod clock;
pub mod duration;
mod timer;

pub(crate) use clock::{Clock, Due, Timestamp, WALL_CLOCK_CHECK};
pub(crate) use timer::{TimerEntry, sleep_until};
