//! Spring's `@Async` for Rust: every call to an annotated function returns at once, while the body
//! runs on a named, bounded executor.
//!
//! ```standalone_crate
//! use offhand::{Executor, ExecutorBuilder, async_task, enable_async, executor};
//!
//! #[executor("images")]
//! fn images() -> ExecutorBuilder {
//!     Executor::builder().core_size(2).max_size(8)
//! }
//!
//! #[async_task("images")]
//! fn thumbnail(name: &str) -> String {
//!     format!("small-{name}")
//! }
//!
//! #[enable_async]
//! fn main() -> Result<(), offhand::TaskError> {
//!     thumbnail("cat.png"); // runs before the process ends
//!     assert_eq!(thumbnail("dog.png").join()?, "small-dog.png");
//!     Ok(())
//! }
//! ```
//!
//! Start with [`macro@async_task`], [`ExecutorBuilder`] and [`TaskHandle`]. The manual is in the
//! repository's `docs` folder.

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
#[cfg(feature = "__remote")]
mod brokers;
#[cfg(doctest)]
mod manual;
#[cfg(feature = "metrics")]
pub mod metrics;
#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(feature = "__remote")]
pub mod remote;
#[cfg(feature = "config")]
pub mod settings;
mod setup;
mod shared_handle;

#[cfg(feature = "tokio")]
pub use offhand_core::carry_task_local;
pub use offhand_core::{
    AsyncConfigurer, BoxError, Cause, Config, Confirmed, Executor, ExecutorBuilder, ExecutorSnapshot, FinishingOrder,
    Flatten, Guard, Handles, Job, Kind, NoSuccess, Problem, QueueCapacity, RateLimit, RejectedCall, RejectionPolicy,
    RunOutcome, RunningTask, ScheduleSnapshot, SetupError, ShutdownReport, ShutdownSignal, Signals, Stats, Task,
    TaskError, TaskErrorKind, TaskFailure, TaskHandle, TaskOutput, TestScope, ThreadBody, after, at, attempt, carry,
    drain, drain_async, finishing_order, first_success, first_success_async, is_cancelled, is_shutting_down, join_all,
    join_all_async, provide, serve, shutdown, shutdown_async, shutdown_signal, snapshot, start_background, test_scope,
};
#[cfg(feature = "cron")]
pub use offhand_core::{Cron, CronError};
pub use offhand_macros::{async_configurer, async_task, enable_async, executor, scheduled, service};
#[cfg(feature = "config")]
pub use settings::{Settings, SettingsError};
pub use setup::{Builder, builder};
pub use shared_handle::SharedHandle;
