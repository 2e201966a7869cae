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
}

/// The fields are those of [`Stats`](crate::Stats).
pub(crate) struct OutcomeCounts {
    pub(crate) failed: u64,
    pub(crate) rejected: u64,
    pub(crate) discarded: u64,
    pub(crate) cancelled: u64,
    pub(crate) ran_on_caller: u64,
}

impl Outcomes {
    pub(super) fn new(reporter: Arc<Reporter>) -> Self {
        let [failed, rejected, discarded, cancelled, ran_on_caller] = Default::default();
        Self { reporter, failed, rejected, discarded, cancelled, ran_on_caller }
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
        }
    }

    pub(crate) fn count_run_on_caller(&self) {
        self.ran_on_caller.fetch_add(1, Relaxed);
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
    pub(crate) fn refuse(&self, claim: Claim, refusal: Refusal) {
        let was_queued = matches!(refusal, Refusal::Abandoned);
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
