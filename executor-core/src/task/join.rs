//! The owner that takes the outcome.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::task::Waker;

use super::header::Header;
use super::raw::RawCell;
use super::state::{Owner, Status};
use super::task_ref::TaskRef;
use super::trailer::JoinState;
use crate::error::TaskError;
use crate::sys::unwind::contain;

/// The sole right to the outcome.
pub(crate) struct JoinRef<R> {
    cell: RawCell,
    /// Only an `R` that is `Send` gets here, and it is never shared. This is invariant, as a channel's end is.
    output: PhantomData<fn(R) -> R>,
}

impl<R> JoinRef<R> {
    /// # Safety
    /// The cell is new, and its output is an `R`.
    #[inline]
    pub(super) unsafe fn new(cell: RawCell) -> Self {
        Self { cell, output: PhantomData }
    }

    pub(crate) fn share(&self) -> TaskRef {
        TaskRef::to(self.cell)
    }

    /// Whether the call is done. If not, `waker` fires when it is, unless another has replaced it.
    pub(crate) fn poll_done(&self, waker: &Waker) -> bool {
        poll_done(self, waker)
    }
}

fn poll_done(header: &Header, waker: &Waker) -> bool {
    let waker = waker.clone();
    let replaced = header.join_state().awaiter.replace(waker);
    drop(replaced);
    header.state.set_awaited()
}

impl<T, E> JoinRef<Result<T, E>> {
    /// `None` if the call is not done.
    #[inline]
    pub(crate) fn take(self) -> Option<Result<T, TaskError<E>>> {
        let state = self.state.load();
        if state.status() != Status::Done {
            return None;
        }
        let cell = ManuallyDrop::new(self).cell;
        // This comes first, so that the report at exit no longer looks at the output.
        let mut join = cell.header().take_join_state();
        let outcome = if state.has_output() {
            // SAFETY: the output is ours, and our destructor is skipped.
            let output = unsafe { cell.payload().cast::<Result<T, E>>().read() };
            output.map_err(|error| failed(cell.header(), join.as_ref(), error))
        } else {
            Err(join.as_mut().and_then(|join| join.error.take()).expect("a call without output has an error").widen())
        };
        if join.is_some() {
            contain(|| drop(join));
        }
        // SAFETY: this is the handle's share.
        unsafe { cell.release(Owner::Handle) };
        Some(outcome)
    }
}

#[cold]
fn failed<E>(header: &Header, join: Option<&JoinState>, error: E) -> TaskError<E> {
    let executor = join.and_then(|join| Some(join.failed_on.as_ref()?.executor.clone()));
    TaskError::failed(executor.unwrap_or_default(), error, header.vtable.view_error)
}

impl<R> Drop for JoinRef<R> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the `JoinRef` is gone after this.
        unsafe { drop_handle(self.cell) }
    }
}

/// It is not generic, so that it is compiled once.
#[inline]
unsafe fn drop_handle(cell: RawCell) {
    if let Some(state) = cell.state().drop_handle() {
        // SAFETY: the call is done, so the outcome is the handle's, as is one share.
        unsafe {
            cell.dispose(state.has_output());
            cell.release(Owner::Handle);
        }
    }
}

impl<R> Deref for JoinRef<R> {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        self.cell.header()
    }
}
