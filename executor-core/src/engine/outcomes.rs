//! Counts and reports the calls that do not simply succeed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::{TaskError, TaskErrorKind};
use crate::failure::Reporter;
use crate::refusal::Refusal;
use crate::task::Claim;

pub(crate) struct Outcomes {
    reporter: Arc<Reporter>,
    failed: AtomicU64,
    rejected: AtomicU64,
    discarded: AtomicU64,
    cancelled: AtomicU64,
    ran_on_caller: AtomicU64,
    retried: AtomicU64,
    given_up: AtomicU64,
}

/// The fields are those of [`Stats`](crate::Stats).
pub(crate) struct OutcomeCounts {
    pub(crate) failed: u64,
    pub(crate) rejected: u64,
    pub(crate) discarded: u64,
    pub(crate) cancelled: u64,
    pub(crate) ran_on_caller: u64,
    pub(crate) retried: u64,
    /// The calls that ended with their last error while they waited for a retry.
    pub(crate) given_up: u64,
}

impl Outcomes {
    pub(super) fn new(reporter: Arc<Reporter>) -> Self {
        let [failed, rejected, discarded, cancelled, ran_on_caller, retried, given_up] = Default::default();
        Self { reporter, failed, rejected, discarded, cancelled, ran_on_caller, retried, given_up }
    }

    pub(crate) fn reporter(&self) -> &Arc<Reporter> {
        &self.reporter
    }

    pub(crate) fn counts(&self) -> OutcomeCounts {
        OutcomeCounts {
            failed: self.failed.load(Relaxed),
            rejected: self.rejected.load(Relaxed),
            discarded: self.discarded.load(Relaxed),
            cancelled: self.cancelled.load(Relaxed),
            ran_on_caller: self.ran_on_caller.load(Relaxed),
            retried: self.retried.load(Relaxed),
            given_up: self.given_up.load(Relaxed),
        }
    }

    pub(crate) fn count_run_on_caller(&self) {
        self.ran_on_caller.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_retry(&self) {
        self.retried.fetch_add(1, Relaxed);
    }

    pub(crate) fn timed_out(&self, claim: &Claim) -> TaskError {
        let limit = claim.options().and_then(|options| options.timeout()).unwrap_or_default();
        let reason = format!("the task took longer than its timeout of {limit:?}");
        TaskError::new(TaskErrorKind::TimedOut, &self.reporter.executor, reason).after_attempts(1)
    }

    /// Makes the last attempt's failure the outcome of a call that gets no further attempt.
    #[cold]
    pub(crate) fn give_up(&self, claim: &mut Claim) {
        match claim.restore_last_failure() {
            Err(panic) => claim.fail(TaskError::panicked(&self.reporter.executor, "the task", panic).after_attempts(1)),
            Ok(()) if claim.has_body() => {
                // `fail` would close the context, and its span is needed for the report.
                let context = claim.take_context();
                claim.fail(self.timed_out(claim));
                context.into_iter().for_each(|context| claim.set_context(context));
            }
            Ok(()) => {}
        }
        self.note_failure(claim);
        claim.take_context().into_iter().for_each(|context| claim.close_context(context));
    }

    /// For a call that has begun, and has ended without a value. An abort is not a failure.
    #[cold]
    pub(crate) fn note_failure(&self, claim: &mut Claim) {
        if claim.error_kind() != Some(TaskErrorKind::Cancelled) {
            self.failed.fetch_add(1, Relaxed);
            claim.report_if_unread(&self.reporter);
        }
    }

    /// Ends a call without running it. This may run user code, so no lock may be held.
    ///
    /// A call that waited for a retry ends with its last error instead, unless it was cancelled.
    pub(super) fn refuse(&self, mut claim: Claim, refusal: Refusal) {
        if claim.options().is_some_and(|options| options.is_retrying()) && !matches!(refusal, Refusal::Cancelled) {
            self.given_up.fetch_add(1, Relaxed);
            self.give_up(&mut claim);
            return claim.publish();
        }
        let was_queued = matches!(refusal, Refusal::Abandoned | Refusal::NotDue);
        let error = refusal.into_error(&self.reporter.executor);
        self.count_refusal(if was_queued { TaskErrorKind::Discarded } else { error.kind() });
        claim.refuse(error, &self.reporter);
    }

    /// As [`refuse`](Self::refuse), for an error that was made elsewhere.
    pub(crate) fn refuse_with(&self, claim: Claim, error: TaskError, reporter: &Arc<Reporter>) {
        self.count_refusal(error.kind());
        claim.refuse(error, reporter);
    }

    fn count_refusal(&self, kind: TaskErrorKind) {
        let count = match kind {
            TaskErrorKind::Discarded => &self.discarded,
            TaskErrorKind::Cancelled => &self.cancelled,
            _ => &self.rejected,
        };
        count.fetch_add(1, Relaxed);
    }
}
