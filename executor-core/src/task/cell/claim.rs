//! The owner that has the body, and publishes the outcome.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Waker;

use super::{AWAITED, CLAIMED, DONE, HAS_OUTPUT, OWNERS, Ptr, RECEIPT, REF, RUNNING, Stage, TaskRef, TaskView};
use crate::context::Context;
use crate::error::{TaskError, TaskErrorKind};
use crate::failure::Reporter;
use crate::ids::ExecutorId;
use crate::sys::unwind::{Panic, catch, contain};

/// The sole right to run or drop the body. Dropping it publishes the outcome, so it must first
/// have run to an output, or been given an error.
pub(crate) struct Claim {
    pub(super) cell: Ptr,
    pub(super) stage: Stage,
}

impl Claim {
    #[inline]
    pub(crate) fn stage(&self) -> Stage {
        self.stage
    }

    /// Gives the call, whose body has not begun, back to be queued on `executor`.
    pub(crate) fn unclaim(self, executor: ExecutorId) -> TaskRef {
        assert_eq!(self.stage, Stage::Body);
        self.executor.store(executor.0, Relaxed);
        let cell = ManuallyDrop::new(self).cell;
        cell.state().fetch_and(!CLAIMED, Release);
        TaskRef(cell)
    }

    /// Runs a closure, or polls a future once. The stage stays `Body` while that is pending.
    #[inline]
    pub(crate) fn step(&mut self, waker: &Waker) -> Result<(), Panic> {
        assert_eq!(self.stage, Stage::Body);
        let Self { cell, stage } = self;
        let mut cx = std::task::Context::from_waker(waker);
        // SAFETY: the slot is ours, and holds the body.
        catch(|| RUNNING.set(cell.view(), || unsafe { (cell.view().vtable.step_body)(cell.slot(), stage, &mut cx) }))
    }

    /// Makes `error` the outcome of a call that has no output, and drops the body.
    pub(crate) fn fail(&mut self, error: TaskError) {
        self.drop_body();
        self.side().error = Some(error);
    }

    /// Ends a call whose body never ran. What the user asked for is not reported.
    pub(crate) fn refuse(mut self, error: TaskError, reporter: &Arc<Reporter>) {
        if !matches!(error.kind(), TaskErrorKind::Discarded | TaskErrorKind::Cancelled) {
            self.report_if_unread(reporter);
        }
        self.side().refused = true;
        self.fail(error);
    }

    /// Sends the outcome to `reporter` if nobody reads it.
    pub(crate) fn report_if_unread(&mut self, reporter: &Arc<Reporter>) {
        self.side().reporter = Some(reporter.clone());
    }

    /// A failure that may yet be reported keeps the caller's span, so that its log line names the request.
    pub(crate) fn close_context(&self, mut context: Context) {
        if self.stage != Stage::Output {
            let mut side = self.side();
            if side.reporter.is_some() {
                side.trace = context.take_span();
            }
        }
        context.close();
    }

    fn drop_body(&mut self) {
        if self.stage == Stage::Body {
            self.stage = Stage::Empty;
            // SAFETY: the slot is ours, and held the body.
            contain(|| unsafe { (self.vtable.drop_body)(self.cell.slot()) });
            self.take_context().into_iter().for_each(|context| self.close_context(context));
        }
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        let outcome = match self.stage {
            Stage::Output | Stage::ErrOutput => DONE | HAS_OUTPUT,
            Stage::Empty | Stage::Body => {
                self.drop_body();
                DONE
            }
        };
        let word = self.cell.state();
        let mut state = word.load(Acquire);
        while state & RECEIPT != 0 {
            // With nobody to wake, one step both publishes and lets go.
            let awaited = state & AWAITED != 0;
            let published = if awaited { state | outcome } else { (state | outcome) - REF };
            match word.compare_exchange_weak(state, published, AcqRel, Acquire) {
                Ok(_) if awaited => {
                    self.wake_all();
                    // SAFETY: we kept our share for the wakers' sake.
                    return unsafe { self.cell.release(REF) };
                }
                Ok(_) => return,
                Err(changed) => state = changed,
            }
        }
        // SAFETY: the receipt left before `DONE`, so the outcome is ours; and so is one share.
        unsafe {
            self.cell.dispose(outcome);
            if state & OWNERS != REF {
                word.fetch_or(DONE, Release);
            }
            self.cell.release(REF);
        }
    }
}

impl Deref for Claim {
    type Target = TaskView;

    #[inline]
    fn deref(&self) -> &TaskView {
        self.cell.view()
    }
}
