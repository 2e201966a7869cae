//! One block of memory for a call: a state word, then the body, later the output in its place.
//!
//! Three kinds of owner keep a cell alive, and the last one frees it:
//! - a [`TaskRef`] may look at the state, and try to become the claim;
//! - the one [`Claim`] has the slot to itself, from setting `CLAIMED` until it sets `DONE`;
//! - the one [`Receipt`] has the slot to itself after `DONE`.
//!
//! An outcome that nobody takes is disposed of by whichever comes second, the claim setting `DONE`
//! or the receipt clearing `RECEIPT`. Both change one word, so a failure is reported exactly once.
#![allow(unsafe_code)]

mod claim;
mod create;
mod extras;
mod receipt;
mod share;

use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

pub(crate) use claim::Claim;
pub(crate) use create::{new_async, new_plain};
pub(crate) use receipt::Receipt;
pub(crate) use share::TaskRef;

use super::origin::BodyKind;
use super::recycler::{self, OnceBlock, Source};
use super::side::Extras;
pub(crate) use super::vtable::Stage;
use super::vtable::Vtable;
use crate::failure::FailureDetail;
use crate::ids::{ExecutorId, TaskId};
use crate::origin::Origin;
use crate::sys::unwind::contain;

const CLAIMED: u32 = 1;
/// Only with `CLAIMED`.
const DONE: u32 = 1 << 1;
/// Only with `DONE`.
const HAS_OUTPUT: u32 = 1 << 2;
/// The side holds wakers.
const AWAITED: u32 = 1 << 3;
const CANCEL_REQUESTED: u32 = 1 << 4;
const ON_HEAP: u32 = 1 << 5;
const RECEIPT: u32 = 1 << 6;
/// One `TaskRef`, or the claim.
const REF: u32 = 1 << 7;
const OWNERS: u32 = !(RECEIPT - 1);

/// A cell's header: what all its owners may see. Forty bytes, so that 24 more fill a cache line.
#[repr(C)]
pub(crate) struct TaskView {
    state: AtomicU32,
    executor: AtomicU32,
    vtable: &'static Vtable,
    origin: Origin,
    extras: OnceBlock<Extras>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Queued,
    Running,
    Done,
}

scoped_tls::scoped_thread_local!(static RUNNING: TaskView);

pub(crate) fn running_task_is_cancelled() -> bool {
    RUNNING.is_set() && RUNNING.with(|task| task.state.load(Acquire) & CANCEL_REQUESTED != 0)
}

impl TaskView {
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
        match self.state.load(Acquire) & (CLAIMED | DONE) {
            0 => Status::Queued,
            CLAIMED => Status::Running,
            _ => Status::Done,
        }
    }

    /// The executor that the call was last given to.
    pub(crate) fn executor_id(&self) -> ExecutorId {
        ExecutorId(self.executor.load(Relaxed))
    }

    /// The executor in whose queue the call waits.
    pub(crate) fn queued_on(&self) -> Option<ExecutorId> {
        // A call changes executor only while claimed, and before it is first queued.
        (self.status() == Status::Queued).then(|| self.executor_id())
    }

    #[inline]
    pub(crate) fn has_receipt(&self) -> bool {
        self.state.load(Acquire) & RECEIPT != 0
    }

    pub(crate) fn request_cancel(&self) {
        self.state.fetch_or(CANCEL_REQUESTED, Release);
    }
}

/// A pointer to a cell, valid while its holder is one of the cell's owners.
#[derive(Clone, Copy)]
struct Ptr(NonNull<TaskView>);

// SAFETY: the header is `Sync`; bodies and outputs are `Send`, and one owner at a time has them.
unsafe impl Send for Ptr {}
// SAFETY: no shared reference to an owner reaches the slot.
unsafe impl Sync for Ptr {}

impl Ptr {
    #[inline]
    fn view(&self) -> &TaskView {
        // SAFETY: an owner keeps the header alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn slot(self) -> NonNull<u8> {
        // SAFETY: the offset lies within the cell.
        unsafe { self.0.cast::<u8>().add(self.view().vtable.slot_offset) }
    }

    /// The state word alone: unlike the header, it may be borrowed while another owner frees.
    #[inline]
    fn state<'a>(self) -> &'a AtomicU32 {
        // SAFETY: it is the header's first field, and callers use it only while they own the cell.
        unsafe { self.0.cast().as_ref() }
    }

    /// # Safety
    /// The caller owns `share`, which is `REF` or `RECEIPT`, and does not touch the cell again.
    #[inline]
    unsafe fn release(self, share: u32) {
        let mut state = self.state().load(Acquire);
        // Only an owner can make another, so a sole owner needs no atomic step.
        if state & OWNERS != share {
            state = self.state().fetch_sub(share, AcqRel);
        }
        if state & OWNERS == share {
            let shape = self.view().vtable.shape;
            let source = if state & ON_HEAP == 0 { Source::Recycled } else { Source::Heap };
            // SAFETY: there is no other owner. The slot is empty, or else merely leaked.
            unsafe {
                if self.view().extras.get().is_some() {
                    contain(|| self.0.drop_in_place());
                }
                recycler::free(self.0.cast(), shape, source);
            }
        }
    }

    /// Reports the outcome if it is a failure, and drops it.
    ///
    /// # Safety
    /// The caller has the slot to itself, and gives up the output if `state` says there is one.
    #[inline]
    unsafe fn dispose(self, state: u32) {
        let mut output = (state & HAS_OUTPUT != 0).then(|| self.slot());
        if self.view().side_if_any().is_some() {
            // SAFETY: the slot holds the output, if there is one.
            unsafe { self.report_unread(&mut output) };
            self.view().clear_side();
        }
        if let Some(output) = output {
            // SAFETY: the slot holds the output, which the caller gives up.
            contain(|| unsafe { (self.view().vtable.drop_output)(output) });
        }
    }

    /// An `Err` moves into the report, and `output` is then `None`.
    #[cold]
    unsafe fn report_unread(self, output: &mut Option<NonNull<u8>>) {
        let task = self.view();
        let mut side = task.side();
        let (reporter, error) = (side.reporter.take(), side.error.take());
        drop(side);
        let Some(reporter) = reporter else { return };
        let detail = error.map(FailureDetail::from).or_else(|| {
            // SAFETY: the caller passes the slot only if it holds the output, and drops it only if it is left.
            let returned = unsafe { (task.vtable.take_error)(output.take()?) }?;
            Some(FailureDetail::of_erased(returned, task.vtable.view_error))
        });
        let Some(detail) = detail else { return };
        let trace = std::mem::take(&mut task.side().trace);
        let mut failure = Some((reporter, detail));
        trace.within(&mut || failure.take().into_iter().for_each(|(reporter, detail)| task.report(reporter, detail)));
    }
}
