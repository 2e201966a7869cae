//! Asks an executor under its lock, and deals with every answer but "full".

use std::sync::Arc;

use crate::current::CurrentTask;
use crate::engine::{Activity, ActivityGuard, Denial, Engine, NotAdmitted, Overflow, Request, State};
use crate::exit_state::{self, StoppedThread};
use crate::policy::RejectionPolicy;
use crate::refusal::Refusal;
use crate::sys::fork;
use crate::sys::park::park_forever;
use crate::task::{Arrival, Claim};

/// A call for which there is no room, and the policy that was in force then.
pub(super) struct Full {
    pub(super) claim: Claim,
    pub(super) policy: RejectionPolicy,
}

/// Admits or refuses the call, unless the executor is full.
pub(super) fn offer(engine: &Arc<Engine>, mut claim: Claim, overflow: Overflow) -> Result<(), Full> {
    let refusal = loop {
        if let Err(refusal) = check_fork() {
            break refusal;
        }
        match engine.backend().offer(engine, claim, Request { from_task: CurrentTask::arrival(), overflow }) {
            Ok(evicted) => {
                evicted.into_iter().for_each(|oldest| engine.refuse(oldest, Refusal::Discarded));
                return Ok(());
            }
            Err(NotAdmitted { claim, denial: Denial::Full(policy) }) => return Err(Full { claim, policy }),
            Err(NotAdmitted { claim: returned, denial }) => {
                claim = returned;
                match denial {
                    Denial::TryAgain => std::thread::yield_now(),
                    denial => break refuse_or_hold(&denial),
                }
            }
        }
    };
    engine.refuse(claim, refusal);
    Ok(())
}

/// Begins work that needs no room, and is otherwise subject to the rules for a new call.
pub(super) fn accept<R>(engine: &Engine, begin: impl FnOnce(&mut State, Arrival) -> R) -> Result<R, Refusal> {
    check_fork()?;
    let from_task = CurrentTask::arrival();
    let begun = engine.update(|state| state.accept(from_task).map(|arrival| begin(state, arrival)));
    begun.map_err(|denial| refuse_or_hold(&denial))
}

/// Counts as a new call that runs elsewhere.
pub(crate) fn begin_activity(engine: &Arc<Engine>) -> Result<ActivityGuard, Refusal> {
    accept(engine, |state, arrival| ActivityGuard::begin(engine, state, Activity::Broker, arrival))
}

fn check_fork() -> Result<(), Refusal> {
    fork::note_use();
    if fork::is_broken() { Err(Refusal::Forked) } else { Ok(()) }
}

fn refuse_or_hold(denial: &Denial) -> Refusal {
    if matches!(denial, Denial::Hold) {
        exit_state::with(|state| state.stop_thread(StoppedThread::HeldMain));
        park_forever();
    }
    Refusal::ShutDown
}
