//! The pointer that a cell's owners share, and how the last of them frees it.

use std::ptr::NonNull;

use super::header::Header;
use super::recycler::{self, Source};
use super::state::{Owner, StateWord};
use super::trailer::{JoinState, Report};
use crate::failure::FailureDetail;
use crate::sys::unwind::contain;

/// It is valid while its holder is one of the cell's owners.
#[derive(Clone, Copy)]
pub(super) struct RawCell(pub(super) NonNull<Header>);

// SAFETY: the header is `Sync`; bodies and outputs are `Send`, and one owner at a time has them.
unsafe impl Send for RawCell {}
// SAFETY: a shared reference to an owner reaches the output only under the trailer's lock.
unsafe impl Sync for RawCell {}

impl RawCell {
    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: an owner keeps the header alive.
        unsafe { self.0.as_ref() }
    }

    /// Where the body is, and later the output.
    #[inline]
    pub(super) fn payload(self) -> NonNull<u8> {
        // SAFETY: the offset lies within the cell.
        unsafe { self.0.cast::<u8>().add(self.header().vtable.payload_offset) }
    }

    /// The state word alone. Unlike the header, it may still be borrowed while another owner frees the cell.
    #[inline]
    pub(super) fn state<'a>(self) -> &'a StateWord {
        // SAFETY: it is the header's first field, and callers use it only while they own the cell.
        unsafe { self.0.cast().as_ref() }
    }

    /// # Safety
    /// The caller is such an owner, and does not touch the cell again.
    #[inline]
    pub(super) unsafe fn release(self, owner: Owner) {
        let Some(state) = self.state().release(owner) else { return };
        let (shape, source) =
            (self.header().vtable.shape, if state.is_on_heap() { Source::Heap } else { Source::Recycled });
        // SAFETY: there is no other owner. The payload is gone, or is a body that was never pinned.
        unsafe {
            if self.header().has_trailer() {
                contain(|| self.0.drop_in_place());
            }
            recycler::free(self.0.cast(), shape, source);
        }
    }

    /// Reports the outcome if it is an unread failure, and drops it.
    ///
    /// # Safety
    /// The outcome is the caller's, and includes an output if `has_output` says so.
    #[inline]
    pub(super) unsafe fn dispose(self, has_output: bool) {
        let mut output = has_output.then(|| self.payload());
        if let Some(join) = self.header().take_join_state() {
            // SAFETY: the caller gives up the output, and nobody can look at it without the join state.
            unsafe { self.report_if_unread(join, &mut output) };
        }
        if let Some(output) = output {
            // SAFETY: the output is still there, and the caller gives it up.
            contain(|| unsafe { (self.header().vtable.drop_output)(output) });
        }
    }

    /// An `Err` moves into the report, and `output` is then `None`.
    #[cold]
    unsafe fn report_if_unread(self, mut join: JoinState, output: &mut Option<NonNull<u8>>) {
        let (origin, vtable) = (self.header().origin(), self.header().vtable);
        if let Some(reporter) = join.take_unread() {
            let detail = join.error.take().map(FailureDetail::from).or_else(|| {
                // SAFETY: the caller passes the payload only if it is the output, and drops it only if it is left.
                let returned = unsafe { (vtable.take_error)(output.take()?) }?;
                Some(FailureDetail::of_erased(returned, vtable.view_error))
            });
            if let Some(detail) = detail.map(|detail| detail.with_earlier_attempts(self.header().earlier_attempts())) {
                Report { reporter, within_handler: join.within_handler, origin, detail }.deliver_in(&join.span);
            }
        }
        contain(|| drop(join));
    }
}
