//! The owner that takes the outcome.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::{DONE, HAS_OUTPUT, Ptr, RECEIPT, TaskRef, TaskView};
use crate::error::TaskError;

/// The sole right to the outcome.
pub(crate) struct Receipt<R> {
    pub(super) cell: Ptr,
    /// Only `R: Send` gets here, and it is never shared. Invariant, as a channel's end is.
    pub(super) output: PhantomData<fn(R) -> R>,
}

impl<R> Receipt<R> {
    pub(crate) fn share(&self) -> TaskRef {
        TaskRef::sharing(self.cell)
    }
}

impl<T, E> Receipt<Result<T, E>> {
    /// # Panics
    /// If the call is not done.
    #[inline]
    pub(crate) fn take(self) -> Result<T, TaskError<E>> {
        let state = self.state.load(Acquire);
        assert!(state & DONE != 0);
        let outcome = if state & HAS_OUTPUT == 0 {
            Err(self.side().error.take().expect("a call without output has an error").widen())
        } else {
            // SAFETY: the slot is ours, and holds the output; our destructor is skipped below.
            unsafe { self.cell.slot().cast::<Result<T, E>>().read() }.map_err(|error| self.failed(error))
        };
        self.clear_side();
        // SAFETY: this is our share.
        unsafe { ManuallyDrop::new(self).cell.release(RECEIPT) };
        outcome
    }
}

impl<R> Drop for Receipt<R> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the receipt is gone after this.
        unsafe { give_up_receipt(self.cell) }
    }
}

#[inline]
unsafe fn give_up_receipt(cell: Ptr) {
    let mut state = cell.state().load(Acquire);
    // Until `DONE` a queue or the claim has a share too, so this cannot be the last.
    while state & DONE == 0 {
        match cell.state().compare_exchange_weak(state, state - RECEIPT, AcqRel, Acquire) {
            Ok(_) => return,
            Err(changed) => state = changed,
        }
    }
    // SAFETY: after `DONE` the outcome is the receipt's, as is one share.
    unsafe {
        cell.dispose(state);
        cell.release(RECEIPT);
    }
}

impl<R> Deref for Receipt<R> {
    type Target = TaskView;

    #[inline]
    fn deref(&self) -> &TaskView {
        self.cell.view()
    }
}
