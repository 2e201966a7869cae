//! A caller that waits for room under `Block` or `BlockFor`.

use std::sync::Arc;

use super::backpressure::{Caller, RoomWait};
use super::make_room::{is_feeding, lend_to_retries, make_room};
use super::offer::{Full, offer};
use crate::current::{self, BlockedThread, CurrentTask, WaitSet};
use crate::engine::{Condition, Engine, Overflow, Waiter};
use crate::policy::RejectionPolicy;
use crate::sys::park::{Deadline, Parker};
use crate::sys::runtime;
use crate::sys::spin::Spin;
use crate::wait::Blocker;

/// Gives the call back if its policy does not wait, or no longer does.
pub(super) fn wait_for_room(engine: &Arc<Engine>, mut full: Full) -> Result<(), Full> {
    if full.policy.max_wait().is_none() {
        return Err(full);
    }
    let caller = Caller::current();
    if overflow_for(caller, &full.policy) == Overflow::Burst {
        let Err(still_full) = offer(engine, full.claim, Overflow::Burst) else { return Ok(()) };
        full = still_full;
    }
    let Some(wait) = RoomWait::begin(caller, engine.saturation(), engine.name()) else { return Err(full) };
    let mut blocked = Blocked { engine, caller, wait, waiter: None };

    // A worker often frees room within microseconds, and parking costs more than that.
    let mut spin = Spin::new();
    while full.policy.max_wait().is_some_and(|limit| !limit.is_zero()) && !is_feeding(engine) && spin.pause() {
        let Err(still_full) = offer(engine, full.claim, overflow_for(caller, &full.policy)) else { return Ok(()) };
        full = still_full;
    }
    if blocked.deadline(&full.policy).is_none() {
        return Err(full);
    }
    current::blocking(Parker::new(), |thread| blocked.park_until_admitted(thread, full))
}

fn overflow_for(caller: Caller, policy: &RejectionPolicy) -> Overflow {
    if caller != Caller::Thread && *policy == RejectionPolicy::Block { Overflow::Burst } else { Overflow::None }
}

struct Blocked<'a> {
    engine: &'a Arc<Engine>,
    caller: Caller,
    wait: RoomWait<'a>,
    waiter: Option<Waiter>,
}

impl Blocked<'_> {
    fn deadline(&mut self, policy: &RejectionPolicy) -> Option<Deadline> {
        self.wait.deadline(policy, || self.engine.read(|state| state.completed_calls(state.load())))
    }

    fn park_until_admitted(&mut self, thread: &BlockedThread<'_>, mut full: Full) -> Result<(), Full> {
        loop {
            // The caller joins the line before it asks, so it misses no change in between.
            let overflow = overflow_for(self.caller, &full.policy);
            let saw_room = self.enlist(overflow, thread);
            let Err(still_full) = offer(self.engine, full.claim, overflow) else { return Ok(()) };
            full = still_full;
            let Some(deadline) = self.deadline(&full.policy) else { return Err(full) };
            if saw_room || overflow != overflow_for(self.caller, &full.policy) {
                continue;
            }
            if full.policy != RejectionPolicy::Block {
                thread.park(deadline);
            } else if let Some(waits) = CurrentTask::with(CurrentTask::wait_set).flatten() {
                if !self.park_as_task(&waits, thread, deadline) && !lend_to_retries(self.engine, &waits, thread) {
                    self.waiter = None;
                    return make_room(self.engine, full.claim, &waits, thread);
                }
            } else if runtime::is_library_thread() && current::poll_room_while_starving(self.engine, thread.waker()) {
                return offer(self.engine, full.claim, Overflow::Unlimited);
            } else {
                thread.park(deadline);
            }
        }
    }

    /// Returns whether there is room now, in which case the caller has not joined the line.
    fn enlist(&mut self, overflow: Overflow, thread: &BlockedThread<'_>) -> bool {
        let condition = if overflow == Overflow::Burst { Condition::RoomForBurst } else { Condition::Room };
        self.waiter.take_if(|waiter| waiter.condition() != condition);
        self.waiter.get_or_insert_with(|| Waiter::new(self.engine, condition)).poll(thread.waker()).is_some()
    }

    /// False if only the task itself can make room.
    fn park_as_task(&self, waits: &WaitSet, thread: &BlockedThread<'_>, deadline: Deadline) -> bool {
        let entry =
            (!is_feeding(self.engine)).then(|| waits.begin_wait(Blocker::Room(self.engine.id()), thread.waker()));
        matches!(entry, Some(Ok(_))).then(|| thread.park(deadline)).is_some()
    }
}
