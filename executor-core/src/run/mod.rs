//! How a call runs and ends. Every kind of executor goes through these functions.

mod body;
mod guard;

pub(crate) use body::{conclude, poll_once, run_to_end};
pub(crate) use guard::RunGuard;

use std::sync::Arc;

use crate::current::CurrentTask;
use crate::engine::{Activity, ActivityGuard, Engine, State};
use crate::refusal::Refusal;
use crate::task::Arrival;

/// Refuses every waiting call, for as long as `applies` holds.
pub(crate) fn abandon_queue(engine: &Arc<Engine>, refusal: &Refusal, applies: impl Fn(&State) -> bool) {
    loop {
        let abandoned = engine.update(|state| {
            if !applies(state) {
                return None;
            }
            state.change_rules();
            (state.load().waiting > 0).then(|| {
                (
                    state.queue_mut().remove_all(),
                    ActivityGuard::begin(engine, state, Activity::Reporting, Arrival::Early),
                )
            })
        });
        let Some((claims, reporting)) = abandoned else { return };
        if claims.is_empty() {
            // The call that still counts as waiting is in some other thread's hands.
            std::thread::yield_now();
        }
        let refuse = |claim| engine.outcomes().refuse(claim, refusal.clone());
        CurrentTask::run_as_activity(&reporting, || claims.into_iter().for_each(refuse));
    }
}
