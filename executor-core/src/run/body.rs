//! Runs a body in its context, and publishes its outcome.

use std::task::{Poll, Waker};

use crate::context::Context;
use crate::current::{self, CurrentTask};
use crate::engine::{Engine, Phase, Progress, Suspended};
use crate::error::{TaskError, TaskErrorKind};
use crate::sys::park::Deadline;
use crate::task::{BodyKind, Claim, Stage};

/// Runs the body to its end on this thread, which an `async` body blocks while it waits.
#[inline]
pub(crate) fn run_to_end(engine: &Engine, claim: &mut Claim, task: &CurrentTask) {
    let drive = |claim: &mut Claim| match claim.kind() {
        BodyKind::Plain => step(engine, claim, task, Waker::noop()),
        BodyKind::Async => block_on_body(engine, claim, task),
    };
    let mut context = claim.take_context();
    let _always_ready = advance(engine, claim, &mut context, drive);
}

/// Polls an `async` body once. `abort_waker` is asked for when the body first has to wait.
pub(crate) fn poll_once(
    engine: &Engine,
    claim: &mut Claim,
    (task, context): (&CurrentTask, &mut Option<Context>),
    (waker, abort_waker): (&Waker, impl Fn() -> Waker),
    suspended: &mut Suspended,
) -> Poll<()> {
    advance(engine, claim, context, |claim| poll_or_abort(engine, claim, task, (waker, &abort_waker), suspended))
}

/// Has `drive` work on the body inside its context. If the body ends, this closes the context.
#[inline]
fn advance(
    engine: &Engine,
    claim: &mut Claim,
    context: &mut Option<Context>,
    mut drive: impl FnMut(&mut Claim),
) -> Poll<()> {
    match context {
        None => drive(claim),
        Some(context) => drive_in_context(engine, claim, context, &mut drive),
    }
    match claim.stage() {
        Stage::Output => {}
        Stage::Suspended => return Poll::Pending,
        Stage::ErrOutput | Stage::Empty | Stage::Unstarted => engine.outcomes().note_failure(claim),
    }
    if let Some(context) = context.take() {
        claim.close_context(context);
    }
    Poll::Ready(())
}

#[inline(never)]
fn drive_in_context(engine: &Engine, claim: &mut Claim, context: &mut Context, drive: &mut dyn FnMut(&mut Claim)) {
    let mut ran = false;
    let decorated = context.around(&mut || {
        ran = true;
        drive(claim);
    });
    match decorated.map_err(|panic| TaskError::panicked(engine.name(), "a task decorator", panic)) {
        Ok(()) if ran => {}
        Ok(()) => {
            claim.fail(TaskError::new(TaskErrorKind::Rejected, engine.name(), "a task decorator did not run the task"))
        }
        Err(error) if claim.has_body() => claim.fail(error),
        // The body's work is done, and its handle should say so.
        Err(error) => claim.report(engine.outcomes().reporter().clone(), error.after_attempts(1).into()),
    }
}

#[inline]
fn step(engine: &Engine, claim: &mut Claim, task: &CurrentTask, waker: &Waker) {
    if let Err(panic) = claim.step(waker, task.call()) {
        claim.fail(TaskError::panicked(engine.name(), "the task", panic).after_attempts(1));
    }
}

#[inline(never)]
fn block_on_body(engine: &Engine, claim: &mut Claim, task: &CurrentTask) {
    let mut suspended = Suspended::Never;
    current::block_on(Deadline::Never, |waker| {
        poll_or_abort(engine, claim, task, (waker, &|| waker.clone()), &mut suspended);
        !claim.has_body()
    });
    if suspended == Suspended::Listed {
        engine.suspended().remove(claim.id());
    }
}

fn poll_or_abort(
    engine: &Engine,
    claim: &mut Claim,
    task: &CurrentTask,
    (waker, abort_waker): (&Waker, &dyn Fn() -> Waker),
    suspended: &mut Suspended,
) {
    if try_abort(engine, claim, task) {
        return;
    }
    step(engine, claim, task, waker);
    if claim.has_body() && std::mem::replace(suspended, Suspended::Listed) == Suspended::Never {
        engine.suspended().insert(claim.id(), abort_waker());
        // An abort that came before the body was listed has woken nobody.
        try_abort(engine, claim, task);
    }
}

/// Drops the body if an abort has been asked for. One that the handle did not ask for is reported.
#[inline]
fn try_abort(engine: &Engine, claim: &mut Claim, task: &CurrentTask) -> bool {
    let reason = if claim.is_abort_requested() {
        "the call was aborted"
    } else if engine.phase() >= Phase::Aborted {
        claim.report_if_unread(engine.outcomes().reporter());
        "it was shut down while the call was running, and the call was aborted"
    } else {
        return false;
    };
    claim.abort(TaskError::new(TaskErrorKind::Cancelled, engine.name(), reason), task.call());
    true
}

/// Publishes the outcome and gives up the slot, telling `record` of each step.
#[inline]
pub(crate) fn conclude(claim: Claim, task: &CurrentTask, mut record: impl FnMut(Progress)) {
    match task.end() {
        None => {
            // The slot is free before a handle shows the result. Without a handle, publishing runs
            // the handler and the result's destructor, and for those the slot is still held.
            if claim.has_handle() {
                record(Progress::Concluding);
            }
            claim.publish();
        }
        Some(lender) => {
            let _keeps_id_unique = claim.share();
            claim.publish();
            current::wait_for_slot(&lender);
        }
    }
    task.forget_call();
    record(Progress::Idle);
}
