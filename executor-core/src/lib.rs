//! Tasks, handles, executors, start-up and shutdown for [offhand](https://docs.rs/offhand).
//!
//! Depend on `offhand`, which re-exports all that programs need from here.

// Each module uses only those above it.
mod sys;

mod error_view;
mod shape;

mod error;
mod failure;

mod ids;
mod origin;
mod sync;
mod time;

mod config;
mod context;
mod task;

mod engine;

mod exit;
mod handle;

mod executor;

mod setup;

mod remote;

#[doc(hidden)]
pub mod hooks;

pub use config::{Config, Kind, QueueCapacity};
#[cfg(feature = "tokio")]
pub use context::carry_task_local;
pub use context::{Task, carry};
pub use engine::{Job, RejectedCall, RejectionPolicy, RunningTask, Stats, ThreadBody, is_cancelled, is_shutting_down};
pub use error::{BoxError, TaskError, TaskErrorKind};
pub use executor::{Executor, ExecutorBuilder, ExecutorSnapshot, Problem, SetupError, TaskOutput, snapshot};
pub use exit::{Guard, Signals, drain, drain_async};
pub use failure::{Cause, TaskFailure};
pub use handle::{Confirmed, FinishingOrder, Flatten, NoSuccess, TaskHandle};
pub use handle::{finishing_order, first_success, first_success_async, join_all, join_all_async};
pub use setup::{AsyncConfigurer, TestScope, test_scope};
