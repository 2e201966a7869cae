//! The owner that may only look at a call.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::task::Waker;

use super::header::Header;
use super::raw::RawCell;
use super::state::Owner;
use crate::sync::Pointer;

/// A reference to a call: its entry in a queue, or a waiter's note of it.
pub(crate) struct TaskRef(pub(super) RawCell);

impl TaskRef {
    pub(super) fn to(cell: RawCell) -> Self {
        cell.state().add_ref();
        Self(cell)
    }

    /// Has `waker` fire when the call ends, unless the handle is gone by then. The caller must look
    /// at the status afterwards, as the call may have ended already.
    pub(crate) fn watch(self, waker: Waker) -> Watcher {
        let key = self.join_state().watchers.insert(waker);
        self.state.set_awaited();
        Watcher { task: self, key }
    }
}

impl Pointer for TaskRef {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        ManuallyDrop::new(self).0.0.cast()
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(RawCell(raw.cast()))
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        Self::to(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is our reference.
        unsafe { self.0.release(Owner::Ref) }
    }
}

impl Deref for TaskRef {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        self.0.header()
    }
}

/// Dropping it takes its waker out of the call again.
pub(crate) struct Watcher {
    task: TaskRef,
    key: usize,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // Once the outcome has been taken, the watchers are gone with it.
        let waker = self.task.join_state().watchers.try_remove(self.key);
        drop(waker);
    }
}

impl Deref for Watcher {
    type Target = TaskRef;

    fn deref(&self) -> &TaskRef {
        &self.task
    }
}
