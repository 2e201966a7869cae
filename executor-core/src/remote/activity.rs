//! The work around a remote call that a drain has to wait for.

use crate::admission;
use crate::context::current_delay;
use crate::current::CurrentTask;
use crate::engine::{self, Activity};
use crate::error::{TaskError, TaskErrorKind};
use crate::executor::Executor;
use crate::task::Arrival;

/// How many calls `executor` can run at once: none while it is paused or shut down.
pub fn open_slots(executor: &Executor) -> usize {
    executor.engine().read(|state| if state.is_paused() || state.is_closed() { 0 } else { state.config().max_size })
}

/// Keeps an executor from counting as idle, so that every drain waits.
pub struct ActivityGuard(pub(super) engine::ActivityGuard);

/// Begins work under the rules for a new call. On the main thread, during a signal's drain, it never returns.
///
/// # Errors
/// If the executor takes no more calls, or the call is delayed.
pub fn begin_call(executor: &Executor) -> Result<ActivityGuard, TaskError> {
    let engine = executor.engine();
    if current_delay().is_some() {
        let reason = "its broker cannot delay a call; make the call from a delayed task that is not `remote`";
        return Err(TaskError::new(TaskErrorKind::Unavailable, engine.name(), reason));
    }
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
