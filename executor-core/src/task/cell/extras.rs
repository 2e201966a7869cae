//! What any owner may do with the parts beside a cell: its context, its wakers and its failure.

use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use super::{AWAITED, DONE, Status, TaskView};
use crate::context::Context;
use crate::error::{TaskError, TaskErrorKind};
use crate::failure::{FailureDetail, Reporter};
use crate::sys::lock;
use crate::sys::unwind::contain;
use crate::task::side::{Custody, Extras, PlaceId, Report, Side};

impl TaskView {
    pub(super) fn side(&self) -> MutexGuard<'_, Side> {
        lock(self.extras.get_or_init(Extras::default).side.get_or_init(Box::default))
    }

    /// The cell's last owner may be a tombstone, which is dropped under an executor's lock. So
    /// wakers and spans, whose destructors are user code, go with the outcome.
    #[inline]
    pub(super) fn clear_side(&self) {
        if let Some(side) = self.side_if_any() {
            let contents = std::mem::take(&mut *lock(side));
            contain(|| drop(contents));
        }
    }

    #[inline]
    pub(super) fn side_if_any(&self) -> Option<&Mutex<Side>> {
        self.extras.get()?.side.get()
    }

    pub(crate) fn set_context(&self, context: Context) {
        if context.is_within_handler() {
            self.side().within_handler = true;
        }
        let mut context = Some(context);
        let extras = self.extras.get_or_init(|| Extras { context: Mutex::new(context.take()), ..Extras::default() });
        if context.is_some() {
            *lock(&extras.context) = context;
        }
    }

    #[inline]
    pub(crate) fn take_context(&self) -> Option<Context> {
        lock(&self.extras.get()?.context).take()
    }

    /// False if `place` was already the last to want this call.
    pub(crate) fn mark_wanted_by(&self, place: PlaceId) -> bool {
        self.side().wanted_by.replace(place) != Some(place)
    }

    pub(crate) fn error_kind(&self) -> Option<TaskErrorKind> {
        lock(self.side_if_any()?).error.as_ref().map(TaskError::kind)
    }

    /// Wraps the `Err` of this call's output. Such a call has a reporter, unless no executor ran it.
    #[cold]
    pub(super) fn failed<E>(&self, error: E) -> TaskError<E> {
        let executor = self.side_if_any().and_then(|side| Some(lock(side).reporter.as_ref()?.executor.clone()));
        TaskError::failed(executor.unwrap_or_default(), error, self.vtable.view_error)
    }

    /// Whether the call ended without an executor running it.
    pub(crate) fn was_refused(&self) -> bool {
        self.status() == Status::Done && self.side_if_any().is_some_and(|side| lock(side).refused)
    }

    pub(crate) fn custody(&self) -> Custody {
        self.side_if_any().map_or(Custody::Local, |side| lock(side).custody)
    }

    /// Wakes whoever waits for the call, to look at it.
    pub(crate) fn set_custody(&self, custody: Custody) {
        self.side().custody = custody;
        self.wake_all();
    }

    /// Whether the call is done. If not, `waker` fires when it is, unless it is replaced.
    pub(crate) fn poll_as_awaiter(&self, waker: &Waker) -> bool {
        let waker = waker.clone();
        let replaced = self.side().awaiter.replace(waker);
        drop(replaced);
        self.state.fetch_or(AWAITED, AcqRel) & DONE != 0
    }

    /// Whether the call is done. If not, `waker` fires when it is.
    pub(crate) fn poll_as_watcher(&self, waker: &Waker) -> bool {
        let mut side = self.side();
        if !side.watchers.iter().any(|watcher| watcher.will_wake(waker)) {
            side.watchers.push(waker.clone());
        }
        drop(side);
        self.state.fetch_or(AWAITED, AcqRel) & DONE != 0
    }

    #[cold]
    pub(super) fn wake_all(&self) {
        let mut side = self.side();
        let wakers = side.awaiter.take().into_iter().chain(std::mem::take(&mut side.watchers));
        drop(side);
        wakers.for_each(|waker| contain(|| waker.wake()));
    }

    /// Reports a failure to the handler at once, whatever becomes of the call's outcome.
    pub(crate) fn report(&self, reporter: Arc<Reporter>, detail: FailureDetail) {
        let within_handler = self.side().within_handler;
        Report { reporter, within_handler, origin: self.origin, detail }.deliver();
    }
}
