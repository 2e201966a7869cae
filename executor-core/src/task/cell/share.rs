//! The owner that may only look, and try to claim.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::{CLAIMED, Claim, OWNERS, Ptr, REF, Stage, TaskView};
use crate::sync::Pointer;

/// A share in a call: its entry in a queue, or a waiter's note of it.
pub(crate) struct TaskRef(pub(super) Ptr);

impl TaskRef {
    pub(super) fn sharing(cell: Ptr) -> Self {
        // As in `Arc`: leaked shares must not wrap the count around.
        if cell.state().fetch_add(REF, Relaxed) > u32::MAX / 2 {
            std::process::abort();
        }
        Self(cell)
    }

    /// The right to the body, unless somebody else has had it.
    #[inline]
    pub(crate) fn claim(self) -> Option<Claim> {
        let word = self.0.state();
        let state = word.load(Acquire);
        if state & (OWNERS | CLAIMED) == REF {
            word.store(state | CLAIMED, Relaxed);
        } else if word.fetch_or(CLAIMED, AcqRel) & CLAIMED != 0 {
            return None;
        }
        Some(Claim { cell: ManuallyDrop::new(self).0, stage: Stage::Body })
    }
}

impl Pointer for TaskRef {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        ManuallyDrop::new(self).0.0.cast()
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self(Ptr(raw.cast()))
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        Self::sharing(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is our share.
        unsafe { self.0.release(REF) }
    }
}

impl Deref for TaskRef {
    type Target = TaskView;

    #[inline]
    fn deref(&self) -> &TaskView {
        self.0.view()
    }
}
