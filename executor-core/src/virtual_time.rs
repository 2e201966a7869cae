//! Moves the clock of a test scope, so that a test does not wait for pauses.

use std::task::Waker;

use crate::engine::{self, Engine};
use crate::ids::ScopeId;
use crate::task::Header;
use crate::time::{Clock, Timestamp};

/// Returns when the calls that are due by then have been released.
pub(crate) fn skip_to(scope: ScopeId, time: Timestamp) {
    Clock::of(Some(scope)).skip_to(time);
    engine::all().iter().filter(|engine| engine.scope() == Some(scope)).for_each(Engine::release_due);
}

/// Skips the pauses that keep `call` from starting, and no others. `waker` fires when there may be a new one.
#[cold]
pub(crate) fn skip_pauses_before(call: &Header, waker: &Waker) {
    let Some(engine) = engine::find(call.executor_id()) else { return };
    let Some(scope) = engine.scope() else { return };
    let mut waker = Some(waker.clone());
    while let Some(end) = engine.update(|state| state.end_of_pause_before(call, &mut waker)) {
        skip_to(scope, end);
    }
}
