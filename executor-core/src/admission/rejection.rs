//! Carries out the rejection policy.

use std::cell::Cell;
use std::sync::Arc;

use super::blocked::wait_for_room;
use super::offer::{Full, accept};
use crate::current::CurrentTask;
use crate::engine::{CallFrame, Engine, Role};
use crate::ids::ExecutorId;
use crate::policy::{FullExecutor, RejectedCall, RejectionPolicy};
use crate::refusal::Refusal;
use crate::run::RunGuard;
use crate::sys::os::OsThread;
use crate::sys::unwind::contain;
use crate::task::Claim;

/// Custom policies that pass a call around in a circle would otherwise overflow the stack.
const MAX_NESTED_POLICIES: u8 = 32;

pub(super) fn apply_policy(engine: &Arc<Engine>, full: Full) {
    // The policy may change while the caller waits.
    let Err(Full { claim, policy }) = wait_for_room(engine, full) else { return };
    match policy {
        RejectionPolicy::CallerRuns => run_on_caller(engine, claim),
        RejectionPolicy::Custom(policy) => ask_custom_policy(&*policy, RejectedCall::new(engine.clone(), claim)),
        policy => engine.refuse(claim, policy.refusal()),
    }
}

/// Runs a call for which there was no room.
pub(crate) fn run_on_caller(engine: &Arc<Engine>, claim: Claim) {
    let (frame, mut claim) = (CallFrame::new(engine.id(), Role::OnCaller, CurrentTask::frame()), Some(claim));
    let begun = accept(engine, |state, arrival| {
        let claim = claim.take().expect("this runs once");
        claim.assign(engine.id(), arrival);
        // A custom policy may ask for this although the call has to wait for its key or the rate limit.
        let claim = state.enter_line(claim)?;
        if state.is_throttled() {
            state.queue_mut().push(claim, 0);
            return None;
        }
        Some(RunGuard::begin(engine, state, claim, frame, Some(OsThread::current())))
    });
    match begun {
        Ok(None) => {}
        Ok(Some(guard)) => {
            engine.outcomes().count_run_on_caller();
            guard.run_on_caller();
        }
        Err(refusal) => claim.into_iter().for_each(|claim| engine.refuse(claim, refusal.clone())),
    }
}

fn ask_custom_policy(policy: &(dyn Fn(RejectedCall) + Send + Sync), call: RejectedCall) {
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth == MAX_NESTED_POLICIES {
        return call.reject();
    }
    DEPTH.set(depth + 1);
    contain(|| policy(call));
    DEPTH.set(depth);
}

impl FullExecutor for Engine {
    fn identity(&self) -> (ExecutorId, &str) {
        (self.id(), self.name())
    }

    fn run_on_caller(self: Arc<Self>, claim: Claim) {
        run_on_caller(&self, claim);
    }

    fn refuse(self: Arc<Self>, claim: Claim, refusal: Refusal) {
        Self::refuse(&self, claim, refusal);
    }
}
