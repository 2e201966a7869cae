//! The work around a remote call that a drain has to wait for.

use crate::admission;
use crate::current::CurrentTask;
use crate::engine::{self, Activity};
use crate::error::TaskError;
use crate::executor::Executor;
use crate::task::Arrival;

/// Keeps an executor from counting as idle, so that every drain waits.
pub struct ActivityGuard(pub(super) engine::ActivityGuard);

/// Begins work under the rules for a new call. On the main thread, during a signal's drain, it never returns.
///
/// # Errors
/// If the executor takes no more calls.
pub fn begin_call(executor: &Executor) -> Result<ActivityGuard, TaskError> {
    let engine = executor.engine();
    admission::begin_activity(engine).map(ActivityGuard).map_err(|refusal| refusal.into_error(engine.name()))
}

/// As [`begin_call`], for a call that came from a broker. A drain still admits it.
pub fn begin_delivery(executor: &Executor) -> Option<ActivityGuard> {
    CurrentTask::run_as_library(|| begin_call(executor).ok())
}

/// As [`begin_call`], for the work that follows a running body. It is never refused, since that body is already counted.
pub fn begin_after_body(executor: &Executor) -> ActivityGuard {
    let engine = executor.engine();
    ActivityGuard(engine.update(|state| engine::ActivityGuard::begin(engine, state, Activity::Broker, Arrival::Early)))
}
