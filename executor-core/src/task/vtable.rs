//! The code that knows a body's type. All else about a cell is compiled once.
#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, offset_of};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll};

use super::origin::{BodyKind, Inspect};
use super::recycler::Shape;
use crate::error_view::{ErasedView, ErrorView};

/// What a cell's slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Body,
    Output,
    /// An output that is an `Err`.
    ErrOutput,
    Empty,
}

/// Each function takes the address of a slot that holds what its name says, and that the caller
/// has to itself.
pub(super) struct Vtable {
    pub(super) shape: Shape,
    pub(super) slot_offset: usize,
    pub(super) kind: BodyKind,
    /// Runs or polls the body. `Stage` is right at every point where it can unwind.
    pub(super) step_body: unsafe fn(NonNull<u8>, &mut Stage, &mut Context<'_>),
    pub(super) drop_body: unsafe fn(NonNull<u8>),
    pub(super) drop_output: unsafe fn(NonNull<u8>),
    /// Moves the output out of the slot, and keeps its `Err`.
    pub(super) take_error: unsafe fn(NonNull<u8>) -> Option<Box<dyn Any + Send>>,
    pub(super) view_error: ErasedView,
}

#[repr(C)]
union Slot<F, R> {
    body: ManuallyDrop<F>,
    output: ManuallyDrop<R>,
}

/// Only its layout is used.
#[repr(C)]
struct Cell<H, F, R> {
    header: H,
    slot: Slot<F, R>,
}

/// The vtables of cells with header `H`, body `F`, output `R` and inspector `I`. They may be used
/// only by someone who was given an `I`.
pub(super) struct Vtables<H, F, R, I>(PhantomData<(H, F, R, I)>);

impl<H, F, R, I: Inspect<R>> Vtables<H, F, R, I> {
    const fn with(kind: BodyKind, step_body: unsafe fn(NonNull<u8>, &mut Stage, &mut Context<'_>)) -> Vtable {
        assert!(size_of::<I>() == 0, "the inspector captures nothing");
        Vtable {
            shape: Shape::of::<Cell<H, F, R>>(),
            slot_offset: offset_of!(Cell<H, F, R>, slot),
            kind,
            step_body,
            drop_body: drop_slot::<F>,
            drop_output: drop_slot::<R>,
            take_error: take_error::<R, I>,
            view_error: view_error::<R, I>,
        }
    }
}

impl<H, F: FnOnce() -> R, R, I: Inspect<R>> Vtables<H, F, R, I> {
    pub(super) const PLAIN: Vtable = Self::with(BodyKind::Plain, call::<F, R, I>);
}

impl<H, F: Future<Output = R>, R, I: Inspect<R>> Vtables<H, F, R, I> {
    pub(super) const ASYNC: Vtable = Self::with(BodyKind::Async, poll::<F, R, I>);
}

fn view_error<R, I: Inspect<R>>(error: &dyn Any) -> ErrorView<'_> {
    // SAFETY: `I` is zero-sized and `Copy`, and the cell's maker held one: this is a copy of it.
    let inspector = unsafe { NonNull::<I>::dangling().read() };
    inspector.view(error)
}

unsafe fn call<F: FnOnce() -> R, R, I: Inspect<R>>(slot: NonNull<u8>, stage: &mut Stage, _: &mut Context<'_>) {
    *stage = Stage::Empty;
    // SAFETY: the slot holds an `F`, which moves out; it is then empty, and fits an `R`.
    unsafe { store::<R, I>(slot, slot.cast::<F>().read()(), stage) }
}

unsafe fn poll<F: Future<Output = R>, R, I: Inspect<R>>(slot: NonNull<u8>, stage: &mut Stage, cx: &mut Context<'_>) {
    // SAFETY: the slot holds an `F`, which is never moved, and is dropped in place.
    if let Poll::Ready(output) = unsafe { Pin::new_unchecked(slot.cast::<F>().as_mut()) }.poll(cx) {
        *stage = Stage::Empty;
        // SAFETY: the future is dropped once, as the stage says; the slot then fits an `R`.
        unsafe {
            drop_slot::<F>(slot);
            store::<R, I>(slot, output, stage);
        }
    }
}

unsafe fn store<R, I: Inspect<R>>(slot: NonNull<u8>, output: R, stage: &mut Stage) {
    let stored = if I::is_err(&output) { Stage::ErrOutput } else { Stage::Output };
    // SAFETY: the caller passes an empty slot that fits an `R`.
    unsafe { slot.cast::<R>().write(output) };
    *stage = stored;
}

unsafe fn drop_slot<T>(slot: NonNull<u8>) {
    // SAFETY: the slot holds a `T`, which the caller gives up.
    unsafe { slot.cast::<T>().drop_in_place() }
}

unsafe fn take_error<R, I: Inspect<R>>(slot: NonNull<u8>) -> Option<Box<dyn Any + Send>> {
    // SAFETY: the slot holds an `R`, which the caller gives up.
    I::into_error(unsafe { slot.cast::<R>().read() })
}
