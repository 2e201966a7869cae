//! What executors show of themselves.

mod observer;
mod schedules;
mod snapshot;
mod stats;

pub(crate) use observer::introduce;
pub use observer::{ExecutorView, Observer, observe};
pub use schedules::{RunOutcome, ScheduleSnapshot};
pub(crate) use schedules::{ScheduleStatus, schedules_have_stopped};
pub use snapshot::{ExecutorSnapshot, snapshot};
pub use stats::{RunningTask, Stats};
