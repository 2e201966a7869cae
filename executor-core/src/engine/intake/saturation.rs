//! Carries out the rejection policy.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::admission::{Full, Stretch};
use super::policy::{RejectedCall, RejectionPolicy};
use super::room::RoomWait;
use crate::engine::run::Refusal;
use crate::engine::waiting::{self, Parked};
use crate::engine::{Engine, seat};
use crate::sys::log;
use crate::sys::park::{Deadline, Parker};
use crate::sys::spin::Spin;
use crate::sys::unwind::contain;
use crate::task::Claim;

/// How long a thread that must not stall does so after all, once the overflow is used up.
const OVERFLOW_PATIENCE: Duration = Duration::from_secs(5);
/// Custom policies that pass a call around in a circle would otherwise overflow the stack.
const MAX_NESTED_POLICIES: u8 = 32;

impl Engine {
    /// The policy is read again after each wait, as it can change while the executor runs.
    pub(super) fn apply_policy(self: &Arc<Self>, mut full: Full) {
        let mut blocked = None;
        loop {
            let Full { claim, policy } = full;
            let timeout = match policy {
                RejectionPolicy::Block if seat::must_not_stall() => return self.overflow(claim),
                RejectionPolicy::Block => None,
                RejectionPolicy::BlockFor(timeout) => Some(timeout),
                RejectionPolicy::Abort => return self.refuse(claim, Refusal::Full),
                RejectionPolicy::CallerRuns => return self.run_on_caller(claim),
                RejectionPolicy::Discard | RejectionPolicy::DiscardOldest => {
                    return self.refuse(claim, Refusal::Discarded);
                }
                RejectionPolicy::Custom(policy) => return consult(&*policy, RejectedCall::new(self, claim)),
            };
            let blocked = blocked.get_or_insert_with(|| Blocked::new(self, Deadline::after(timeout)));
            let Some(stretch) = blocked.wait() else { return self.refuse(claim, Refusal::Full) };
            match self.offer(claim, stretch) {
                Ok(()) => return,
                Err(still_full) => full = still_full,
            }
        }
    }

    fn overflow(self: &Arc<Self>, mut claim: Claim) {
        if !std::mem::replace(&mut self.lock().warned_of_overflow, true) {
            log::warn(format_args!(
                "executor `{}` is full, and a thread that must not block, such as tokio's, is queueing past its \
                 capacity; pace the calls with `ready().await`, or shed load with the `Abort` policy",
                self.name()
            ));
        }
        let mut deadline = None;
        while let Err(full) = self.offer(claim, Stretch::Overflow) {
            claim = full.claim;
            if deadline.get_or_insert_with(|| Deadline::after(OVERFLOW_PATIENCE)).has_passed() {
                return self.refuse(claim, Refusal::Full);
            }
            // Room waiters are woken for room within the capacity, which is a million calls away.
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn consult(policy: &(dyn Fn(RejectedCall) + Send + Sync), call: RejectedCall) {
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth == MAX_NESTED_POLICIES {
        return call.reject();
    }
    DEPTH.set(depth + 1);
    contain(|| policy(call));
    DEPTH.set(depth);
}

/// A caller that waits for room.
struct Blocked<'a> {
    engine: &'a Arc<Engine>,
    deadline: Deadline,
    spin: Spin,
    room: RoomWait<'a>,
}

impl<'a> Blocked<'a> {
    fn new(engine: &'a Arc<Engine>, deadline: Deadline) -> Self {
        Self { engine, deadline, spin: Spin::new(), room: RoomWait::new(engine) }
    }

    /// Returns when it is worth offering the call again. `None` if time is up.
    fn wait(&mut self) -> Option<Stretch> {
        if self.deadline.has_passed() {
            return None;
        }
        if self.spin.pause() {
            return Some(Stretch::None);
        }
        let parker = Parker::new();
        if self.room.poll(parker.waker()) {
            return Some(Stretch::None);
        }
        if self.deadline != Deadline::Never {
            parker.park(self.deadline);
        } else if waiting::park_for_room(self.engine, &parker) == Parked::WouldDeadlock {
            return Some(Stretch::Unlimited);
        }
        Some(Stretch::None)
    }
}
