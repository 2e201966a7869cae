//! How a call gets in, and what happens when it cannot.

mod backpressure;
mod blocked;
mod make_room;
mod offer;
mod ready;
mod rejection;

use std::sync::Arc;

pub(crate) use backpressure::{Caller, RoomWait};
pub(crate) use offer::begin_activity;
use offer::offer;
pub(crate) use ready::ready;
pub(crate) use rejection::run_on_caller;

use crate::config::Kind;
use crate::context::{Context, current_delay, is_captured, note_stray};
use crate::engine::{Engine, Overflow};
use crate::error::{TaskError, TaskErrorKind};
use crate::policy::RejectedCall;
use crate::refusal::Refusal;
use crate::sys::fork;
use crate::task::{Claim, TaskRef};
use crate::time::Due;

/// The way in for every call.
#[inline]
pub(crate) fn call(engine: &Arc<Engine>, task: TaskRef) {
    if engine.instruments().is_on() || Context::may_exist() {
        call_with_context(engine, task);
    } else {
        push(engine, task);
    }
}

#[inline(never)]
fn call_with_context(engine: &Arc<Engine>, task: TaskRef) {
    if is_captured() {
        return refuse_stray(engine.name(), task.claim().expect("nobody else knows of the call"));
    }
    match engine.instruments().attach(Context::capture(task.origin(), engine.name()), &task) {
        Ok(()) => match current_delay() {
            None => push(engine, task),
            Some(due) => delay(engine, task.claim().expect("nobody else knows of the call"), due),
        },
        Err(panic) => refuse_undecorated(engine, task.claim().expect("nobody else knows of the call"), panic),
    }
}

/// Ends a call that was made where calls are stored. It is not reported, since whoever stores them gets an error.
pub(crate) fn refuse_stray(executor: &Arc<str>, mut claim: Claim) {
    note_stray(claim.origin());
    let reason = "only a `remote` task can be stored in a transaction";
    claim.fail(TaskError::new(TaskErrorKind::Unavailable, executor, reason));
    claim.publish();
}

/// A delayed call needs no room until it is due, so no policy applies to it.
fn delay(engine: &Arc<Engine>, claim: Claim, due: Due) {
    let mut claim = Some(claim);
    let held = offer::accept(engine, |state, arrival| {
        if state.config().kind == Kind::Inline {
            return Err(Refusal::Unavailable("an inline executor has no thread for a delayed call; use a pool".into()));
        }
        let held = state.hold_for_delay(claim.take().expect("this runs once"), arrival, due);
        held.map_err(|(refused, refusal)| {
            claim = Some(refused);
            refusal
        })
    });
    if let (Err(refusal), Some(claim)) = (held.flatten(), claim) {
        engine.refuse(claim, refusal);
    }
}

fn push(engine: &Arc<Engine>, task: TaskRef) {
    // A call with a key joins its line under the lock.
    let pushed = if fork::is_broken() || task.key().is_some() { Err(task) } else { engine.injector().try_push(task) };
    if let Err(task) = pushed {
        push_without_permit(engine, task);
    }
}

#[cold]
fn push_without_permit(engine: &Arc<Engine>, task: TaskRef) {
    if let Some(claim) = task.claim() {
        admit(engine, claim);
    }
}

fn admit(engine: &Arc<Engine>, claim: Claim) {
    if let Err(full) = offer(engine, claim, Overflow::None) {
        rejection::apply_policy(engine, full);
    }
}

/// Gives a claimed call its context. `None` if that ended the call.
pub(crate) fn attach_context(engine: &Engine, context: Option<Context>, claim: Claim) -> Option<Claim> {
    let Err(panic) = engine.instruments().attach(context, &claim) else { return Some(claim) };
    refuse_undecorated(engine, claim, panic);
    None
}

fn refuse_undecorated(engine: &Engine, claim: Claim, panic: crate::sys::unwind::Panic) {
    let error = TaskError::panicked(engine.name(), "a task decorator", panic);
    engine.outcomes().refuse_with(claim, error, engine.outcomes().reporter());
}

/// For a caller that bounds its own calls, and must neither wait nor run them.
pub(crate) fn call_past_bound(engine: &Arc<Engine>, claim: Claim) {
    if let Err(full) = offer(engine, claim, Overflow::Unlimited) {
        engine.refuse(full.claim, Refusal::Full);
    }
}

pub(crate) fn forward(call: RejectedCall, target: &Arc<Engine>) {
    let (source, claim) = call.into_parts();
    // For a second try on the same executor, the call has its decorators already.
    let claim = if source == target.id() { Some(claim) } else { attach_context(target, claim.take_context(), claim) };
    claim.into_iter().for_each(|claim| admit(target, claim));
}
