//! Changing, pausing and stopping an executor, and stopping one of its calls.

use std::sync::Arc;

use crate::config::Config;
use crate::engine::{self, Engine, Phase};
use crate::refusal::Refusal;
use crate::run::abandon_queue;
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

/// Ends any pause. From `Stopped` on it runs the failure handler for each queued call.
pub(crate) fn advance_to(engine: &Arc<Engine>, phase: Phase) {
    if fork::is_broken() {
        return;
    }
    engine.update_and_dispatch(|state| state.advance_to(phase));
    if phase >= Phase::Aborted {
        engine.suspended().wake_all();
    }
    if phase >= Phase::Stopped {
        abandon_queue(engine, &Refusal::Abandoned, |_| true);
    }
}

/// Takes a call out of its queue, and ends it as cancelled. False if it is not queued.
pub(crate) fn cancel_queued(task: &TaskRef) -> bool {
    let Some(engine) = task.queued_on().and_then(engine::find) else { return false };
    let claim = engine.update(|state| state.queue_mut().remove(task));
    claim.map(|claim| engine.outcomes().refuse(claim, Refusal::Cancelled)).is_some()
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
