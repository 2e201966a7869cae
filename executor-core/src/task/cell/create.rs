//! Making a cell.

use std::marker::PhantomData;
use std::pin::Pin;

use super::{ON_HEAP, Ptr, RECEIPT, REF, Receipt, TaskRef, TaskView};
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::task::origin::Inspect;
use crate::task::recycler::{self, OnceBlock, Parcel, Source};
use crate::task::vtable::{Vtable, Vtables};

/// Makes a cell for a closure. The call counts as queued on `executor`.
#[inline]
pub(crate) fn new_plain<F, R, I>(origin: Origin, executor: ExecutorId, body: F, inspect: I) -> (TaskRef, Receipt<R>)
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
    I: Inspect<R>,
{
    if const { is_bulky::<F>() } {
        let body = Parcel::new(body);
        new_plain_inline(origin, executor, move || body.open(|body| body()), inspect)
    } else {
        new_plain_inline(origin, executor, body, inspect)
    }
}

#[inline]
fn new_plain_inline<F, R, I>(origin: Origin, executor: ExecutorId, body: F, _: I) -> (TaskRef, Receipt<R>)
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
    I: Inspect<R>,
{
    // SAFETY: the vtable is that of `F` and `R`, both are `Send + 'static`, and we hold an `I`.
    unsafe { new(const { &Vtables::<TaskView, F, R, I>::PLAIN }, origin, executor, body) }
}

/// Makes a cell for a future. The call counts as queued on `executor`.
#[inline]
pub(crate) fn new_async<F, R, I>(origin: Origin, executor: ExecutorId, body: F, _: I) -> (TaskRef, Receipt<R>)
where
    F: Future<Output = R> + Send + 'static,
    R: Send + 'static,
    I: Inspect<R>,
{
    // SAFETY: as in `new_plain_inline`.
    unsafe {
        if const { is_bulky::<F>() } {
            new(const { &Vtables::<TaskView, Pin<Box<F>>, R, I>::ASYNC }, origin, executor, Box::pin(body))
        } else {
            new(const { &Vtables::<TaskView, F, R, I>::ASYNC }, origin, executor, body)
        }
    }
}

/// Such a body is kept apart, so that a kept handle or a tombstone does not keep its memory.
const fn is_bulky<F>() -> bool {
    size_of::<F>() > recycler::LARGEST - size_of::<TaskView>()
}

#[inline]
unsafe fn new<F, R>(vtable: &'static Vtable, origin: Origin, executor: ExecutorId, body: F) -> (TaskRef, Receipt<R>) {
    let (block, source) = recycler::allocate(vtable.shape);
    let state = REF | RECEIPT | if source == Source::Heap { ON_HEAP } else { 0 };
    let header =
        TaskView { state: state.into(), executor: executor.0.into(), vtable, origin, extras: OnceBlock::new() };
    // SAFETY: the block has the layout of this header followed by a slot for `F`.
    unsafe {
        block.cast::<TaskView>().write(header);
        block.add(vtable.slot_offset).cast::<F>().write(body);
    }
    let cell = Ptr(block.cast());
    (TaskRef(cell), Receipt { cell, output: PhantomData })
}
