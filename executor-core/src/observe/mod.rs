//! What executors show of themselves.

mod observer;
mod snapshot;
mod stats;

pub(crate) use observer::introduce;
pub use observer::{ExecutorView, Observer, observe};
pub use snapshot::{ExecutorSnapshot, snapshot};
pub use stats::{RunningTask, Stats};
