//! How a call runs and ends. Every kind of executor goes through these functions.

mod body;
mod guard;
mod timeout;

pub(crate) use body::{Polls, conclude, hold_for_retry, poll_once, run_to_end};
pub(crate) use guard::RunGuard;

use std::sync::Arc;

use crate::current::CurrentTask;
use crate::engine::{Activity, ActivityGuard, Engine, Phase, State};
use crate::refusal::Refusal;
use crate::task::{Arrival, Claim};

/// Refuses every waiting call, for as long as `applies` holds.
pub(crate) fn abandon_queue(engine: &Arc<Engine>, refusal: &Refusal, applies: impl Fn(&State) -> bool) {
    let remove_all = |state: &mut State| {
        applies(state).then(|| state.change_rules())?;
        let is_waiting = state.load().waiting > 0;
        (is_waiting || state.phase() >= Phase::Stopped)
            .then(|| state.remove_all())
            .filter(|all| is_waiting || !all.is_empty())
    };
    while refuse_all(engine, refusal, remove_all) {
        // A call that still counts as waiting is in some other thread's hands.
        std::thread::yield_now();
    }
}

/// Refuses the calls that `remove` takes out. A drain waits for their reports. False if it gives `None`.
pub(crate) fn refuse_all(
    engine: &Arc<Engine>,
    refusal: &Refusal,
    remove: impl FnOnce(&mut State) -> Option<Vec<Claim>>,
) -> bool {
    let removed = engine.update(|state| {
        Some((remove(state)?, ActivityGuard::begin(engine, state, Activity::Reporting, Arrival::Early)))
    });
    let Some((claims, reporting)) = removed else { return false };
    let refuse = |claim| engine.refuse(claim, refusal.clone());
    CurrentTask::run_as_activity(&reporting, || claims.into_iter().for_each(refuse));
    true
}
