//! Guards that change what a drain waits for.

use std::sync::Arc;

use super::Engine;
use super::slots::{Activity, CallFrame, Excuse, Role};
use super::state::State;
use crate::task::Arrival;

/// Keeps an executor from counting as idle.
pub(crate) struct ActivityGuard {
    engine: Arc<Engine>,
    activity: Activity,
    arrival: Arrival,
}

impl ActivityGuard {
    /// The guard must leave the [`Engine::update`] in which it is made.
    pub(crate) fn begin(engine: &Arc<Engine>, state: &mut State, activity: Activity, arrival: Arrival) -> Self {
        state.begin_activity(activity, arrival);
        Self { engine: engine.clone(), activity, arrival }
    }

    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    pub(crate) fn arrival(&self) -> Arrival {
        self.arrival
    }
}

impl Drop for ActivityGuard {
    fn drop(&mut self) {
        self.engine.update(|state| state.end_activity(self.activity, self.arrival));
    }
}

/// While this lives, drains do not wait for a task, nor for the tasks that wait for it to return.
pub(crate) struct DrainExemption {
    calls: Vec<(Arc<Engine>, Role)>,
    excuse: Excuse,
}

impl DrainExemption {
    pub(crate) fn begin(frame: &CallFrame, excuse: Excuse) -> Self {
        let calls = frame.chain().filter_map(|frame| Some((super::find(frame.executor)?, frame.role))).collect();
        let exemption = Self { calls, excuse };
        exemption.count(|count| *count += 1);
        exemption
    }

    /// Unlike `mem::forget`, this leaves nothing for a leak checker to report at exit.
    pub(crate) fn make_permanent(mut self) {
        self.calls.clear();
    }

    fn count(&self, step: fn(&mut usize)) {
        for (engine, role) in &self.calls {
            engine.update_and_dispatch(|state| state.count_excused(*role, self.excuse, step));
        }
    }
}

impl Drop for DrainExemption {
    fn drop(&mut self) {
        self.count(|count| *count -= 1);
    }
}
