//! Runs a body in its context, and publishes its outcome.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::timeout::{AsyncLimit, step_within};
use crate::context::Context;
use crate::current::{self, CurrentTask};
use crate::engine::{Engine, Phase, Progress, Role, State, Suspended};
use crate::error::{TaskError, TaskErrorKind};
use crate::sys::park::Deadline;
use crate::sys::unwind::Panic;
use crate::task::{BodyKind, Claim, Stage};

/// What the polls of one attempt of an `async` body have in common.
pub(crate) struct Polls {
    suspended: Suspended,
    limit: Option<AsyncLimit>,
}

impl Polls {
    pub(crate) const fn new() -> Self {
        Self { suspended: Suspended::Never, limit: None }
    }

    pub(crate) fn end(self, engine: &Engine, claim: &Claim) {
        if self.suspended == Suspended::Listed {
            engine.suspended().remove(claim.id());
        }
    }
}

/// Runs one attempt to its end on this thread, which an `async` body blocks while it waits.
#[inline]
pub(crate) fn run_to_end(engine: &Engine, claim: &mut Claim, task: &CurrentTask) {
    let drive = |claim: &mut Claim| match claim.kind() {
        BodyKind::Plain => run_plain(engine, claim, task),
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
    polls: &mut Polls,
) -> Poll<()> {
    advance(engine, claim, context, |claim| poll_or_abort(engine, claim, task, (waker, &abort_waker), polls))
}

/// Has `drive` work on the body inside its context. If the call ends, this closes the context.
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
        Stage::Output | Stage::Disowned => {}
        Stage::Suspended => return Poll::Pending,
        Stage::AttemptFailed => {
            context.take().into_iter().for_each(|context| claim.set_context(context));
            return Poll::Ready(());
        }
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
fn run_plain(engine: &Engine, claim: &mut Claim, task: &CurrentTask) {
    let stepped = match begin_attempt(engine, claim) {
        None => claim.step(Waker::noop(), task.call()),
        Some(limit) => step_within(limit, engine, claim, task),
    };
    fail_on_panic(engine, claim, stepped);
}

/// Returns the attempt's time limit.
#[inline]
fn begin_attempt(engine: &Engine, claim: &Claim) -> Option<Duration> {
    let options = claim.options()?;
    if options.begin_attempt() {
        engine.outcomes().count_retry();
    }
    options.timeout()
}

#[inline]
fn fail_on_panic(engine: &Engine, claim: &mut Claim, stepped: Result<(), Panic>) {
    if let Err(panic) = stepped {
        claim.fail(TaskError::panicked(engine.name(), "the task", panic).after_attempts(1));
    }
}

#[inline(never)]
fn block_on_body(engine: &Engine, claim: &mut Claim, task: &CurrentTask) {
    let mut polls = Polls::new();
    current::block_on(Deadline::Never, |waker| {
        poll_or_abort(engine, claim, task, (waker, &|| waker.clone()), &mut polls);
        claim.stage() != Stage::Suspended
    });
    polls.end(engine, claim);
}

fn poll_or_abort(
    engine: &Engine,
    claim: &mut Claim,
    task: &CurrentTask,
    (waker, abort_waker): (&Waker, &dyn Fn() -> Waker),
    polls: &mut Polls,
) {
    if try_abort(engine, claim, task) {
        return;
    }
    if claim.stage() != Stage::Suspended {
        polls.limit = begin_attempt(engine, claim).map(AsyncLimit::begin);
    }
    let stepped = claim.step(waker, task.call());
    fail_on_panic(engine, claim, stepped);
    if claim.stage() != Stage::Suspended {
        return;
    }
    if polls.limit.as_mut().is_some_and(|limit| limit.has_expired(waker)) {
        if !claim.drop_attempt(task.call()) {
            claim.abort(engine.outcomes().timed_out(claim), task.call());
        }
    } else if std::mem::replace(&mut polls.suspended, Suspended::Listed) == Suspended::Never {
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

/// Keeps a call whose attempt has failed for its retry, and has `free_slot` called under the same
/// lock. If the call gets no retry, it comes back with its last failure, and has to be concluded.
#[cold]
pub(crate) fn hold_for_retry(
    engine: &Engine,
    mut claim: Claim,
    task: &CurrentTask,
    free_slot: impl FnOnce(&mut State),
) -> Result<(), Claim> {
    if let Some(pause) = claim.options().and_then(|options| options.next_pause()) {
        end_attempt(&claim, pause);
        task.end().iter().for_each(current::wait_for_slot);
        let is_completed = task.role() != Some(Role::OnCaller);
        let held = engine.update(|state| state.hold_for_retry(claim, pause, is_completed).map(|()| free_slot(state)));
        let Err(refused) = held else {
            task.forget_call();
            return Ok(());
        };
        claim = refused;
    }
    engine.outcomes().give_up(&mut claim);
    Err(claim)
}

pub(super) fn end_attempt(claim: &Claim, pause: Duration) {
    if let Some(mut context) = claim.take_context() {
        context.end_attempt(pause);
        claim.set_context(context);
    }
}

/// Publishes the outcome and gives up the slot, telling `record` of each step.
#[inline]
pub(crate) fn conclude(engine: &Arc<Engine>, claim: Claim, task: &CurrentTask, mut record: impl FnMut(Progress)) {
    engine.release_key(&claim);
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
