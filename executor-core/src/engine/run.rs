//! How every call ends, on every kind of executor: it is run and concluded, or it is refused.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use super::seat::Seat;
use super::{Engine, waiting};
use crate::context::Context;
use crate::error::{TaskError, TaskErrorKind};
use crate::failure::Reporter;
use crate::sys::park::Deadline;
use crate::task::{BodyKind, Claim, Stage};

/// Where a thread stands with its call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Idle = 0,
    Running = 1,
    /// Its place is free, but the outcome may still have to be reported.
    Settling = 2,
}

/// Why a body will never run.
#[derive(Clone)]
pub(crate) enum Refusal {
    Full,
    Discarded,
    Cancelled,
    ShutDown,
    /// It was queued when the executor stopped.
    Abandoned,
    PolicyPanicked,
    Unavailable(Cow<'static, str>),
}

impl Engine {
    pub(crate) fn error_for(&self, refusal: Refusal) -> TaskError {
        use TaskErrorKind as Kind;
        let outcomes = &self.outcomes;
        let (count, kind, reason) = match refusal {
            Refusal::Full => {
                (&outcomes.rejected, Kind::Rejected, "the call was rejected, as the executor is full".into())
            }
            Refusal::Discarded => {
                (&outcomes.discarded, Kind::Discarded, "the call was discarded, as the executor is full".into())
            }
            Refusal::Cancelled => (&outcomes.cancelled, Kind::Cancelled, "the call was cancelled".into()),
            Refusal::ShutDown => (&outcomes.rejected, Kind::ShutDown, "the call came after shutdown had begun".into()),
            Refusal::Abandoned => {
                (&outcomes.discarded, Kind::ShutDown, "it was shut down while the call was queued".into())
            }
            Refusal::PolicyPanicked => (&outcomes.rejected, Kind::Panicked, "the rejection policy panicked".into()),
            Refusal::Unavailable(reason) => (&outcomes.rejected, Kind::Unavailable, reason),
        };
        count.fetch_add(1, Relaxed);
        TaskError::new(kind, self.name(), reason)
    }

    /// Ends a call without running it. It may run user code, so no lock may be held.
    pub(crate) fn refuse(&self, claim: Claim, refusal: Refusal) {
        claim.refuse(self.error_for(refusal), &self.reporter);
    }

    /// As `refuse`, for an error that was made elsewhere.
    pub(crate) fn refuse_with(&self, claim: Claim, error: TaskError, reporter: &Arc<Reporter>) {
        let count = match error.kind() {
            TaskErrorKind::Discarded => &self.outcomes.discarded,
            TaskErrorKind::Cancelled => &self.outcomes.cancelled,
            _ => &self.outcomes.rejected,
        };
        count.fetch_add(1, Relaxed);
        claim.refuse(error, reporter);
    }

    /// Runs the body to its end on this thread.
    #[inline]
    pub(crate) fn run(&self, claim: &mut Claim) {
        match claim.take_context() {
            None => {
                self.drive(claim);
                self.note_outcome(claim);
            }
            Some(context) => self.run_in_context(claim, context),
        }
    }

    #[inline(never)]
    fn run_in_context(&self, claim: &mut Claim, mut context: Context) {
        self.in_context(claim, &mut context, |claim| self.drive(claim));
        self.note_outcome(claim);
        claim.close_context(context);
    }

    #[inline]
    fn drive(&self, claim: &mut Claim) {
        match claim.kind() {
            BodyKind::Plain => self.step(claim, Waker::noop()),
            BodyKind::Async => self.drive_future(claim),
        }
    }

    #[inline(never)]
    fn drive_future(&self, claim: &mut Claim) {
        waiting::block_on(Deadline::Never, |waker| {
            self.step(claim, waker);
            claim.stage() != Stage::Body
        });
    }

    #[inline]
    pub(super) fn step(&self, claim: &mut Claim, waker: &Waker) {
        if let Err(panic) = claim.step(waker) {
            claim.fail(TaskError::panicked(self.name(), "the task", panic).after_attempts(1));
        }
    }

    /// Does `work` on the call inside its span and decorators.
    pub(super) fn in_context(&self, claim: &mut Claim, context: &mut Context, mut work: impl FnMut(&mut Claim)) {
        let mut ran = false;
        let decorated = context.around(&mut || {
            ran = true;
            work(claim);
        });
        match decorated.map_err(|panic| TaskError::panicked(self.name(), "a task decorator", panic)) {
            Ok(()) if ran => {}
            Ok(()) => {
                claim.fail(TaskError::new(
                    TaskErrorKind::Rejected,
                    self.name(),
                    "a task decorator did not run the task",
                ));
            }
            // The body's work is done, and its handle should say so.
            Err(error) if claim.stage() != Stage::Body => {
                claim.report(self.reporter.clone(), error.after_attempts(1).into())
            }
            Err(error) => claim.fail(error),
        }
    }

    #[inline]
    pub(super) fn note_outcome(&self, claim: &mut Claim) {
        if claim.stage() != Stage::Output {
            self.note_failure(claim);
        }
    }

    #[cold]
    fn note_failure(&self, claim: &mut Claim) {
        self.outcomes.failed.fetch_add(1, Relaxed);
        claim.report_if_unread(&self.reporter);
    }
}

/// Publishes the outcome and gives up the place, telling `advance` of each step.
#[inline]
pub(super) fn conclude(claim: Claim, seat: Option<&Seat>, mut advance: impl FnMut(Progress)) {
    let lent_place: Option<Arc<waiting::Place>> = seat.and_then(Seat::close_place);
    // The place is free before a handle shows the result. Without a handle, dropping the claim
    // runs the handler and the result's destructor, and for those the place is still taken.
    if lent_place.is_none() && claim.has_receipt() {
        advance(Progress::Settling);
    }
    drop(claim);
    if let Some(place) = lent_place {
        place.wait_for_return();
    }
    advance(Progress::Idle);
}
