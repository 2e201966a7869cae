//! Changing, pausing and stopping an executor, and stopping one of its calls.

use std::sync::Arc;

use crate::config::Config;
use crate::engine::{self, Engine, Phase};
use crate::refusal::Refusal;
use crate::run::{abandon_queue, refuse_all};
use crate::sys::fork;
use crate::task::{Status, TaskRef};

pub(crate) fn reconfigure<E>(engine: &Arc<Engine>, revise: impl FnOnce(&Config) -> Result<Config, E>) -> Result<(), E> {
    let replaced = engine.update_and_dispatch(|state| revise(state.config()).map(|config| state.set_config(config)))?;
    if engine.read(|state| state.config().core_size) > replaced.core_size {
        engine.backend().prestart(engine);
    }
    Ok(())
}

pub(crate) fn set_paused(engine: &Arc<Engine>, paused: bool) {
    engine.update_and_dispatch(|state| state.set_paused(paused));
}

/// The phase that a drain or `shutdown()` leads to: `gentle`, unless the queue is not to be waited for.
pub(crate) fn configured_phase(engine: &Engine, gentle: Phase) -> Phase {
    if engine.read(|state| state.config().wait_for_tasks_on_shutdown) { gentle } else { Phase::Stopped }
}

/// Ends any pause. It runs the failure handler for each waiting call that the phase does not wait for.
pub(crate) fn advance_to(engine: &Arc<Engine>, phase: Phase) {
    if fork::is_broken() {
        return;
    }
    engine.update_and_dispatch(|state| state.advance_to(phase));
    if phase == Phase::Draining {
        refuse_all(engine, &Refusal::NotDue, |state| Some(state.open_drain_window()).filter(|calls| !calls.is_empty()));
    }
    if phase >= Phase::Aborted {
        engine.suspended().wake_all();
    }
    if phase >= Phase::Stopped {
        abandon_queue(engine, &Refusal::Abandoned, |_| true);
    }
}

/// Asks the call to stop, and ends it as cancelled if it is queued or held. Returns whether it was.
pub(crate) fn cancel(task: &TaskRef) -> bool {
    task.request_cancel();
    // A call also looks as if it ran while it moves from a hold to the queue, which happens under the lock.
    let may_wait = task.status() != Status::Done && !fork::is_broken();
    let Some(engine) = may_wait.then(|| engine::find(task.executor_id())).flatten() else { return false };
    let claim = engine.update(|state| state.remove(task));
    claim.map(|claim| engine.refuse(claim, Refusal::Cancelled)).is_some()
}

/// Has a running `async` body dropped at its next await.
pub(crate) fn abort_running(task: &TaskRef) {
    task.request_abort();
    if task.status() == Status::Running
        && let Some(engine) = engine::find(task.executor_id())
    {
        engine.suspended().wake(task.id());
    }
}
