//! Tasks, handles, executors, start-up and shutdown for [offhand](https://docs.rs/offhand).
//!
//! Depend on `offhand`, which re-exports all that programs need from here. The repository's
//! `docs/architecture.md` explains these modules.

// Each module uses only those above it.
mod sys;

#[cfg(feature = "cron")]
mod cron;
mod error_view;
mod ids;
mod origin;
mod shape;
mod sync;
mod time;

mod error;
mod retry;

mod failure;
mod refusal;

mod context;

mod task;

mod exit_state;
mod policy;
mod queue;
mod wait;

mod config;

mod deferred;

mod engine;

mod current;
mod observe;
mod virtual_time;

mod run;

mod admission;
mod backend;
mod lifecycle;

mod handle;
mod process;

mod delay;
mod executor;

mod schedule;

mod setup;

mod remote;

#[doc(hidden)]
pub mod hooks;

pub use backend::{Job, ThreadBody};
pub use config::{Config, Kind, QueueCapacity, RateLimit};
#[cfg(feature = "tokio")]
pub use context::carry_task_local;
pub use context::{Task, carry};
#[cfg(feature = "cron")]
pub use cron::{Cron, CronError};
pub use current::{attempt, is_cancelled, is_shutting_down};
pub use delay::{Handles, after, at};
pub use error::{BoxError, TaskError, TaskErrorKind};
pub use executor::{Executor, ExecutorBuilder, Problem, SetupError, TaskOutput};
pub use failure::{Cause, TaskFailure};
pub use handle::{Confirmed, FinishingOrder, Flatten, NoSuccess, TaskHandle};
pub use handle::{finishing_order, first_success, first_success_async, join_all, join_all_async};
pub use observe::{ExecutorSnapshot, RunOutcome, RunningTask, ScheduleSnapshot, Stats, snapshot};
pub use policy::{RejectedCall, RejectionPolicy};
pub use process::{Guard, ShutdownReport, ShutdownSignal, Signals};
pub use process::{drain, drain_async, shutdown, shutdown_async, shutdown_signal};
pub use setup::{AsyncConfigurer, TestScope, provide, serve, start_background, test_scope};
