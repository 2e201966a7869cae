//! What every owner of a cell may see and do.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use super::body::BodyKind;
use super::options::{CallOptions, Key};
use super::recycled_once::RecycledOnce;
use super::state::{Arrival, StateWord, Status};
use super::trailer::{ConfirmState, JoinState, Report, Trailer};
use super::vtable::Vtable;
use crate::context::Context;
use crate::error::{TaskError, TaskErrorKind};
use crate::failure::{FailureDetail, Reporter};
use crate::ids::{ExecutorId, TaskId};
use crate::origin::Origin;
use crate::sync::shim::{Mutex, MutexGuard, lock};
use crate::sys::unwind::contain;

/// It takes forty bytes, so that a body of 24 more fills a cache line.
#[repr(C)]
pub(crate) struct Header {
    /// It comes first, so that it can be borrowed without the rest.
    pub(super) state: StateWord,
    executor: AtomicU32,
    pub(super) vtable: &'static Vtable,
    origin: Origin,
    trailer: RecycledOnce<Trailer>,
}

const _: () = assert!(cfg!(offhand_loom) || size_of::<Header>() <= 40);

impl Header {
    #[inline]
    pub(super) fn new(state: StateWord, vtable: &'static Vtable, origin: Origin, executor: ExecutorId) -> Self {
        Self { state, executor: executor.0.into(), vtable, origin, trailer: RecycledOnce::new() }
    }

    #[inline]
    pub(crate) fn id(&self) -> TaskId {
        TaskId(std::ptr::from_ref(self).addr())
    }

    #[inline]
    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    #[inline]
    pub(crate) fn kind(&self) -> BodyKind {
        self.vtable.kind
    }

    #[inline]
    pub(crate) fn status(&self) -> Status {
        self.state.load().status()
    }

    #[inline]
    pub(crate) fn arrival(&self) -> Arrival {
        self.state.load().arrival()
    }

    #[inline]
    pub(crate) fn has_handle(&self) -> bool {
        self.state.load().has_handle()
    }

    /// The executor that the call was last given to.
    pub(crate) fn executor_id(&self) -> ExecutorId {
        ExecutorId(self.executor.load(Relaxed))
    }

    pub(super) fn set_executor(&self, executor: ExecutorId) {
        self.executor.store(executor.0, Relaxed);
    }

    /// The executor in whose queue the call waits.
    pub(crate) fn queued_on(&self) -> Option<ExecutorId> {
        // A call changes executor only while it is claimed, and before it is first queued.
        (self.status() == Status::Queued).then(|| self.executor_id())
    }

    pub(crate) fn request_cancel(&self) {
        self.state.request_cancel();
    }

    pub(crate) fn is_cancel_requested(&self) -> bool {
        self.state.load().is_cancel_requested()
    }

    pub(crate) fn request_abort(&self) {
        self.state.request_abort();
    }

    #[inline]
    pub(crate) fn is_abort_requested(&self) -> bool {
        self.state.load().is_abort_requested()
    }

    #[inline]
    pub(super) fn has_trailer(&self) -> bool {
        self.trailer.get().is_some()
    }

    pub(crate) fn set_context(&self, context: Context) {
        if context.is_within_handler() {
            self.join_state().within_handler = true;
        }
        *lock(&self.trailer().context) = Some(context);
    }

    /// A handle may be making the trailer at the same moment, and then one of the two is kept.
    fn trailer(&self) -> &Trailer {
        let make = || self.trailer.try_insert(Trailer::default()).unwrap_or_else(|(winner, _)| winner);
        self.trailer.get().unwrap_or_else(make)
    }

    pub(crate) fn has_retry(&self) -> bool {
        self.options().is_some_and(CallOptions::has_retry)
    }

    /// Only the first options count.
    pub(crate) fn set_options(&self, options: CallOptions) {
        drop(self.trailer().options.try_insert(options));
    }

    #[inline]
    pub(crate) fn options(&self) -> Option<&CallOptions> {
        self.trailer.get()?.options.get()
    }

    #[inline]
    pub(crate) fn key(&self) -> Option<&Key> {
        self.options()?.key()
    }

    /// The attempts before the current or last one.
    pub(super) fn earlier_attempts(&self) -> u32 {
        self.options().map_or(0, |options| options.attempts().saturating_sub(1))
    }

    #[inline]
    pub(crate) fn take_context(&self) -> Option<Context> {
        lock(&self.trailer.get()?.context).take()
    }

    pub(super) fn join_state(&self) -> MutexGuard<'_, JoinState> {
        lock(self.trailer().join.get_or_init(Box::default))
    }

    #[inline]
    pub(super) fn existing_join_state(&self) -> Option<&Mutex<JoinState>> {
        self.trailer.get()?.join.get()
    }

    /// The cell's last owner may be a tombstone, which is dropped under an executor's lock. So
    /// wakers and spans, whose destructors are user code, are dropped with the outcome.
    #[inline]
    pub(super) fn take_join_state(&self) -> Option<JoinState> {
        self.existing_join_state().map(|join| std::mem::take(&mut *lock(join)))
    }

    pub(crate) fn error_kind(&self) -> Option<TaskErrorKind> {
        lock(self.existing_join_state()?).error.as_ref().map(TaskError::kind)
    }

    /// How a call that is done has failed, if it has.
    pub(crate) fn failure_kind(&self) -> Option<TaskErrorKind> {
        let has_failed = || lock(self.existing_join_state()?).failed_on.as_ref().map(|_| TaskErrorKind::Failed);
        self.error_kind().or_else(has_failed)
    }

    /// Whether the call ended without an executor running it.
    pub(crate) fn was_refused(&self) -> bool {
        self.status() == Status::Done && self.existing_join_state().is_some_and(|join| lock(join).was_refused)
    }

    pub(crate) fn confirm_state(&self) -> ConfirmState {
        self.existing_join_state().map_or(ConfirmState::Local, |join| lock(join).confirm)
    }

    /// It wakes whoever waits for the call, to look at the new state.
    pub(crate) fn set_confirm_state(&self, confirm: ConfirmState) {
        self.join_state().confirm = confirm;
        self.wake_all();
    }

    #[cold]
    pub(super) fn wake_all(&self) {
        let mut join = self.join_state();
        let (awaiter, watchers) = (join.awaiter.take(), join.watchers.clone());
        drop(join);
        let wakers = awaiter.into_iter().chain(watchers.into_iter().map(|(_, waker)| waker));
        wakers.for_each(|waker: Waker| contain(|| waker.wake()));
    }

    /// Reports a failure to the handler at once, whatever becomes of the call's outcome.
    pub(crate) fn report(&self, reporter: Arc<Reporter>, detail: FailureDetail) {
        let within_handler = self.join_state().within_handler;
        Report { reporter, within_handler, origin: self.origin, detail }.deliver();
    }
}
