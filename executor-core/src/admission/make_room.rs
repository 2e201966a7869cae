//! A task that finds an executor full, when every task that could free room is waiting too.
//!
//! The task queues its call, and lends its slot to the oldest queued call in exchange. So the
//! queue stays at its bound, calls begin in order, and no more bodies work at once than before.

use std::sync::Arc;
use std::time::Duration;

use super::offer::{Full, offer};
use crate::current::{BlockedThread, CurrentTask, WaitSet};
use crate::engine::{Engine, Overflow, State};
use crate::sys::park::Deadline;
use crate::task::{Claim, TaskRef};
use crate::wait::Blocker;

/// The call on a stand-in may need room in turn, and each level of that takes a thread.
const MAX_DEPTH_IN_ORDER: u8 = 16;
/// Between the two depths, a task may queue a burst past the bound. Each further call of its own then
/// runs on a stand-in at once, ahead of the queue. Below this depth, every call passes the bound.
const MAX_DEPTH: u8 = 48;
/// A stand-in that takes this long may be waiting for the task itself, for example for a lock.
const STUCK_AFTER: Duration = Duration::from_secs(1);
/// While no call ends, the queue may pass its bound by one more call in each such period.
const PASS_INTERVAL: Duration = Duration::from_millis(1);
const RECHECK_INTERVAL: Duration = Duration::from_millis(20);

/// Whether this thread's task runs on `engine`, where some task already makes room for itself.
///
/// That task keeps the queue full, so the others would wait in vain although there is no cycle.
pub(super) fn is_feeding(engine: &Engine) -> bool {
    CurrentTask::frame().is_some_and(|frame| frame.executor == engine.id())
        && engine.read(|state| state.has_feeders() && !state.is_paused() && !state.has_paused_calls())
}

/// During an outage, a queued call that runs may only fail and pause, which frees no room. So the task
/// lends its slot without a call of its own in exchange. Returns whether it should ask for room again.
pub(super) fn lend_to_retries(engine: &Arc<Engine>, waits: &Arc<WaitSet>, thread: &BlockedThread<'_>) -> bool {
    let oldest = || engine.update(|state| state.queue_mut().peek_oldest()).filter(|call| call.has_retry());
    if waits.room_depth() < MAX_DEPTH_IN_ORDER && waits.lend_for_room(engine, oldest) {
        wait_for_stand_in(engine, waits, thread);
        return true;
    }
    engine.read(|state| state.is_throttled() || state.has_paused_calls() && !state.queue().has_entries())
}

pub(super) fn make_room(
    engine: &Arc<Engine>,
    claim: Claim,
    waits: &Arc<WaitSet>,
    thread: &BlockedThread<'_>,
) -> Result<(), Full> {
    let mut own_call = Some(claim.share());
    offer(engine, claim, Overflow::Unlimited)?;
    let fed_calls = if waits.engine().id() == engine.id() { waits.count_fed_call() } else { 0 };
    waits.lend_for_room(engine, || match waits.room_depth() {
        ..MAX_DEPTH_IN_ORDER => engine.update(oldest_if_past_bound),
        MAX_DEPTH_IN_ORDER..MAX_DEPTH if fed_calls > Overflow::BURST => own_call.take(),
        _ => None,
    });
    wait_for_stand_in(engine, waits, thread);
    Ok(())
}

fn oldest_if_past_bound(state: &mut State) -> Option<TaskRef> {
    (state.excess(state.load()) > 0).then(|| state.queue_mut().peek_oldest()).flatten()
}

/// Returns when the stand-in has finished, or seems to be stuck.
fn wait_for_stand_in(engine: &Engine, waits: &WaitSet, thread: &BlockedThread<'_>) {
    while let Some((call, began)) = waits.room_loan() {
        let Ok(_entry) = waits.begin_wait(Blocker::StandIn(call), thread.waker()) else { return };
        let (excess, completed) = engine.read(|state| {
            let load = state.load();
            (state.excess(load), load.completed)
        });
        let stalled = waits.stalled_for(completed).saturating_sub(STUCK_AFTER);
        let until_stuck = STUCK_AFTER.saturating_sub(began.elapsed());
        let is_within_allowance = excess as u128 <= stalled.as_nanos() / PASS_INTERVAL.as_nanos();
        if waits.room_loan().is_none() || until_stuck.is_zero() && is_within_allowance {
            return;
        }
        thread.park(Deadline::after(until_stuck.max(RECHECK_INTERVAL)));
    }
}
