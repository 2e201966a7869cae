//! The owner that has the body, and publishes the outcome.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::header::Header;
use super::raw::RawCell;
use super::state::{Arrival, Hold, Owner, Published};
use super::task_ref::TaskRef;
use super::unread;
use super::vtable::Stage;
use crate::context::Context;
use crate::error::{TaskError, TaskErrorKind};
use crate::failure::Reporter;
use crate::ids::ExecutorId;
use crate::sys::lock;
use crate::sys::unwind::{Panic, catch, contain};

/// The sole right to run or drop the body. It ends by [`publish`](Self::publish),
/// [`refuse`](Self::refuse) or [`unclaim`](Self::unclaim). If it is merely dropped, the call fails.
pub(crate) struct Claim {
    cell: RawCell,
    stage: Stage,
}

/// The call whose own code is running at this moment, for `is_cancelled()`.
#[derive(Default)]
pub(crate) struct CurrentCall(Cell<Option<RawCell>>);

impl CurrentCall {
    pub(crate) fn is_cancel_requested(&self) -> bool {
        self.0.get().is_some_and(|cell| cell.state().load().is_cancel_requested())
    }

    /// It counts from 1.
    pub(crate) fn attempt(&self) -> u32 {
        self.0.get().map_or(0, |cell| cell.header().earlier_attempts()) + 1
    }

    /// The claim is borrowed while the pointer is set, so the cell stays alive.
    #[inline]
    fn catch_within(&self, cell: RawCell, code: impl FnOnce()) -> Result<(), Panic> {
        let outer = self.0.replace(Some(cell));
        let result = catch(code);
        self.0.set(outer);
        result
    }
}

impl TaskRef {
    /// The right to the body, unless somebody else has had it.
    #[inline]
    pub(crate) fn claim(self) -> Option<Claim> {
        self.0.state().claim().then(|| Claim { cell: ManuallyDrop::new(self).0, stage: Stage::Unstarted })
    }

    /// The right to the body again, if the call is held.
    pub(crate) fn unhold(self) -> Option<(Claim, Hold)> {
        let hold = self.0.state().unhold()?;
        Some((Claim { cell: ManuallyDrop::new(self).0, stage: Stage::Unstarted }, hold))
    }
}

/// The chance to end a call while its plain body still runs. It passes when the body returns.
pub(crate) struct EarlyOutcome(Arc<Mutex<Option<TaskRef>>>);

impl EarlyOutcome {
    /// The claim has no body, and so never touches the payload. It has to [fail](Claim::fail).
    pub(crate) fn claim(&self) -> Option<Claim> {
        lock(&self.0).take().map(|task| Claim { cell: ManuallyDrop::new(task).0, stage: Stage::Empty })
    }
}

impl Claim {
    #[inline]
    pub(crate) fn stage(&self) -> Stage {
        self.stage
    }

    #[inline]
    pub(crate) fn has_body(&self) -> bool {
        matches!(self.stage, Stage::Unstarted | Stage::Suspended | Stage::AttemptFailed)
    }

    pub(crate) fn share(&self) -> TaskRef {
        TaskRef::to(self.cell)
    }

    /// Records which executor has admitted the call, and when.
    pub(crate) fn assign(&self, executor: ExecutorId, arrival: Arrival) {
        self.set_executor(executor);
        self.state.set_arrival(arrival);
    }

    /// Gives the call back, to be queued.
    ///
    /// # Panics
    /// If the body has begun. A future that has been polled is pinned, and only a claim is sure to drop it.
    pub(crate) fn unclaim(self) -> TaskRef {
        assert_eq!(self.stage, Stage::Unstarted);
        let cell = ManuallyDrop::new(self).cell;
        cell.state().unclaim();
        TaskRef(cell)
    }

    /// Keeps the call for later, out of the reach of every entry in a queue.
    ///
    /// # Panics
    /// As [`unclaim`](Self::unclaim), except between two attempts.
    pub(crate) fn hold(self, hold: Hold) -> TaskRef {
        assert!(matches!(self.stage, Stage::Unstarted | Stage::AttemptFailed));
        let cell = ManuallyDrop::new(self).cell;
        cell.state().hold(hold);
        TaskRef(cell)
    }

    /// Runs a plain body, while `offer` lets somebody else end the call first. If somebody does, the
    /// body's outcome is dropped, and the stage is `Disowned`.
    pub(crate) fn step_or_lose_outcome<G>(
        &mut self,
        current: &CurrentCall,
        offer: impl FnOnce(EarlyOutcome) -> G,
    ) -> Result<(), Panic> {
        let outcome = Arc::new(Mutex::new(Some(self.share())));
        let stepped = catch(|| (offer(EarlyOutcome(outcome.clone())), self.step(Waker::noop(), current)).1).flatten();
        if lock(&outcome).take().is_some() {
            return stepped;
        }
        let (vtable, payload) = (self.vtable, self.cell.payload());
        let drop_payload = match self.stage {
            Stage::Output | Stage::ErrOutput => Some(vtable.drop_output),
            Stage::Unstarted | Stage::Suspended | Stage::AttemptFailed => Some(vtable.drop_body),
            Stage::Empty | Stage::Disowned => None,
        };
        self.stage = Stage::Disowned;
        // SAFETY: the payload is ours, and holds what the stage said.
        contain(|| drop_payload.into_iter().for_each(|drop_payload| unsafe { drop_payload(payload) }));
        Ok(())
    }

    /// Drops the running attempt of a body that can run again. False for any other body.
    pub(crate) fn drop_attempt(&mut self, current: &CurrentCall) -> bool {
        let cell = self.cell;
        let Some(retry) = cell.header().vtable.retry.as_ref().filter(|_| self.has_body()) else { return false };
        self.stage = Stage::AttemptFailed;
        // SAFETY: the payload is ours, and is the body.
        drop(current.catch_within(cell, || unsafe { (retry.drop_attempt)(cell.payload()) }));
        true
    }

    /// Makes the last attempt's error the output of a body that can run again. If that attempt was
    /// dropped, the body stays.
    pub(crate) fn restore_last_failure(&mut self) -> Result<(), Panic> {
        let cell = self.cell;
        let Some(retry) = cell.header().vtable.retry.as_ref().filter(|_| self.has_body()) else { return Ok(()) };
        // SAFETY: the payload is ours, and is the body.
        catch(|| unsafe { (retry.give_up)(cell.payload(), &mut self.stage) })
    }

    /// Runs a closure, or polls a future once.
    #[inline]
    pub(crate) fn step(&mut self, waker: &Waker, current: &CurrentCall) -> Result<(), Panic> {
        assert!(self.has_body());
        let (cell, stage, mut cx) = (self.cell, &mut self.stage, std::task::Context::from_waker(waker));
        // SAFETY: the payload is ours, and is the body.
        current.catch_within(cell, || unsafe { (cell.header().vtable.step_body)(cell.payload(), stage, &mut cx) })
    }

    /// Drops the body, and makes `error` the outcome of a call that has no output.
    pub(crate) fn fail(&mut self, error: TaskError) {
        self.abort(error, &CurrentCall::default());
    }

    /// As [`fail`](Self::fail), so that the body's destructors see `is_cancelled()`.
    pub(crate) fn abort(&mut self, error: TaskError, current: &CurrentCall) {
        let error = if self.stage == Stage::Suspended { error.after_attempts(1) } else { error };
        if self.has_body() {
            self.stage = Stage::Empty;
            let cell = self.cell;
            // SAFETY: the payload is ours, and was the body.
            drop(current.catch_within(cell, || unsafe { (cell.header().vtable.drop_body)(cell.payload()) }));
            self.take_context().into_iter().for_each(|context| self.close_context(context));
        }
        self.join_state().error = Some(error);
    }

    /// Ends a call whose body never ran. A discard or a cancellation was asked for, and is not reported.
    pub(crate) fn refuse(mut self, error: TaskError, reporter: &Arc<Reporter>) {
        if !matches!(error.kind(), TaskErrorKind::Discarded | TaskErrorKind::Cancelled) {
            self.report_if_unread(reporter);
        }
        self.join_state().was_refused = true;
        self.fail(error);
        self.publish();
    }

    /// Sends the call's failure to `reporter` if nobody reads it.
    pub(crate) fn report_if_unread(&mut self, reporter: &Arc<Reporter>) {
        let mut join = self.join_state();
        (join.failed_on, join.is_unread) = (Some(reporter.clone()), true);
    }

    /// For a failure that has been reported elsewhere. Its error still names the executor.
    pub(crate) fn set_failed_on(&mut self, reporter: &Arc<Reporter>) {
        self.join_state().failed_on = Some(reporter.clone());
    }

    pub(crate) fn close_context(&self, mut context: Context) {
        self.keep_span_for_report(&mut context);
        context.close();
    }

    /// A failure that may yet be reported keeps its span, so that its log line names the request.
    pub(crate) fn keep_span_for_report(&self, context: &mut Context) {
        if self.is_unread_failure() {
            self.join_state().span = context.take_span();
        }
    }

    #[inline]
    fn is_unread_failure(&self) -> bool {
        !matches!(self.stage, Stage::Output | Stage::Disowned) && self.join_state().is_unread
    }

    /// Gives the outcome to the handle, or disposes of it if the handle is gone.
    #[inline]
    pub(crate) fn publish(self) {
        assert!(!self.has_body());
        let mut claim = ManuallyDrop::new(self);
        // SAFETY: the claim is not used again.
        unsafe { claim.publish_and_release() }
    }

    /// # Safety
    /// The claim is not used again. Its body must be gone.
    #[inline]
    unsafe fn publish_and_release(&mut self) {
        let (cell, has_output) = (self.cell, self.stage != Stage::Empty);
        if self.stage == Stage::Disowned {
            // SAFETY: the reference is the claim's.
            return unsafe { cell.release(Owner::Ref) };
        }
        let unread = (self.is_unread_failure() && self.has_handle()).then(|| self.share());
        // SAFETY: in each arm the reference, and in the last the outcome, is still the claim's.
        unsafe {
            match cell.state().publish(has_output) {
                Published::AndReleased => {}
                Published::ToWaiters => {
                    cell.header().wake_all();
                    cell.release(Owner::Ref);
                }
                Published::NoHandle => {
                    cell.dispose(has_output);
                    cell.state().set_done();
                    cell.release(Owner::Ref);
                }
            }
        }
        if let Some(task) = unread.filter(|task| task.has_handle()) {
            unread::track(task);
        }
    }
}

impl Drop for Claim {
    #[cold]
    fn drop(&mut self) {
        if self.has_body() {
            self.fail(TaskError::new(TaskErrorKind::Unavailable, &Arc::default(), "the call was dropped unfinished"));
        }
        // SAFETY: this is the claim's end, and its body is gone.
        unsafe { self.publish_and_release() }
    }
}

impl Deref for Claim {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        self.cell.header()
    }
}
