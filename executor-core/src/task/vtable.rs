//! The code that knows a body's type. Everything else about a cell is compiled once.

use std::any::Any;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, offset_of};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll};

use super::body::{BodyKind, Inspect};
use super::recycler::BlockLayout;
use crate::error_view::{ErasedView, ErrorView};
use crate::retry::Retryable;

/// What a cell's payload holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// A body that has not begun.
    Unstarted,
    /// A future that has been polled, and so is pinned.
    Suspended,
    Output,
    /// An output that is an `Err`.
    ErrOutput,
    Empty,
    /// It holds a body whose attempt has failed, and that can run again. Nothing in it is pinned.
    AttemptFailed,
    /// It is empty, and somebody else has the right to publish the outcome.
    Disowned,
}

/// What only a body that can run again offers. Each function needs a payload that holds that body.
pub(super) struct RetryVtable {
    pub(super) drop_attempt: unsafe fn(NonNull<u8>),
    /// Replaces the body by its last failure, if it has one.
    pub(super) give_up: unsafe fn(NonNull<u8>, &mut Stage),
}

/// Each function takes the address of a payload that holds what its name says, and that the caller
/// has to itself.
pub(super) struct Vtable {
    pub(super) shape: BlockLayout,
    pub(super) payload_offset: usize,
    pub(super) kind: BodyKind,
    /// Runs or polls the body. `Stage` is right at every point where it can unwind.
    pub(super) step_body: unsafe fn(NonNull<u8>, &mut Stage, &mut Context<'_>),
    pub(super) drop_body: unsafe fn(NonNull<u8>),
    pub(super) drop_output: unsafe fn(NonNull<u8>),
    /// Moves the output out of the payload, and keeps its `Err`.
    pub(super) take_error: unsafe fn(NonNull<u8>) -> Option<Box<dyn Any + Send>>,
    /// Points to the `Err` of the output, which stays where it is.
    pub(super) error_of: unsafe fn(NonNull<u8>) -> Option<NonNull<dyn Any>>,
    pub(super) view_error: ErasedView,
    pub(super) retry: Option<RetryVtable>,
}

#[repr(C)]
union Payload<F, R> {
    body: ManuallyDrop<F>,
    output: ManuallyDrop<R>,
}

/// Only its layout is used.
#[repr(C)]
struct Cell<H, F, R> {
    header: H,
    payload: Payload<F, R>,
}

/// The vtables of cells with header `H`, body `F`, output `R` and inspector `I`. They may be used
/// only by someone who was given an `I`.
pub(super) struct Vtables<H, F, R, I>(PhantomData<(H, F, R, I)>);

impl<H, F, R, I: Inspect<R>> Vtables<H, F, R, I> {
    const fn with(kind: BodyKind, step_body: unsafe fn(NonNull<u8>, &mut Stage, &mut Context<'_>)) -> Vtable {
        assert!(size_of::<I>() == 0, "the inspector captures nothing");
        Vtable {
            shape: BlockLayout::of::<Cell<H, F, R>>(),
            payload_offset: offset_of!(Cell<H, F, R>, payload),
            kind,
            step_body,
            drop_body: drop_payload::<F>,
            drop_output: drop_payload::<R>,
            take_error: take_error::<R, I>,
            error_of: error_of::<R, I>,
            view_error: view_error::<R, I>,
            retry: None,
        }
    }
}

impl<H, F: FnOnce() -> R, R, I: Inspect<R>> Vtables<H, F, R, I> {
    pub(super) const PLAIN: Vtable = Self::with(BodyKind::Plain, call::<F, R, I>);
}

impl<H, F: Future<Output = R>, R, I: Inspect<R>> Vtables<H, F, R, I> {
    pub(super) const ASYNC: Vtable = Self::with(BodyKind::Async, poll::<F, R, I>);
}

impl<H, B: Retryable, I: Inspect<B::Output>> Vtables<H, B, B::Output, I> {
    pub(super) const fn retryable(kind: BodyKind) -> Vtable {
        let retry = RetryVtable { drop_attempt: drop_attempt::<B>, give_up: give_up::<B, I> };
        Vtable { retry: Some(retry), ..Self::with(kind, attempt::<B, I>) }
    }
}

unsafe fn attempt<B: Retryable, I: Inspect<B::Output>>(payload: NonNull<u8>, stage: &mut Stage, cx: &mut Context<'_>) {
    *stage = Stage::Suspended;
    // SAFETY: the payload holds a `B`.
    match unsafe { payload.cast::<B>().as_mut() }.poll_attempt(cx) {
        Poll::Pending => {}
        Poll::Ready(None) => *stage = Stage::AttemptFailed,
        // SAFETY: the body is still there.
        Poll::Ready(Some(output)) => unsafe { replace_body::<B, _, I>(payload, output, stage) },
    }
}

unsafe fn drop_attempt<B: Retryable>(payload: NonNull<u8>) {
    // SAFETY: the payload holds a `B`.
    unsafe { payload.cast::<B>().as_mut() }.drop_attempt();
}

unsafe fn give_up<B: Retryable, I: Inspect<B::Output>>(payload: NonNull<u8>, stage: &mut Stage) {
    // SAFETY: the payload holds a `B`.
    if let Some(failure) = unsafe { payload.cast::<B>().as_mut() }.take_last_failure() {
        // SAFETY: the body is still there.
        unsafe { replace_body::<B, _, I>(payload, failure, stage) }
    }
}

unsafe fn replace_body<F, R, I: Inspect<R>>(payload: NonNull<u8>, output: R, stage: &mut Stage) {
    *stage = Stage::Empty;
    // SAFETY: the payload holds an `F`, which is dropped once, as the stage says. It then fits an `R`.
    unsafe {
        drop_payload::<F>(payload);
        store::<R, I>(payload, output, stage);
    }
}

fn view_error<R, I: Inspect<R>>(error: &dyn Any) -> ErrorView<'_> {
    // SAFETY: `I` is zero-sized and `Copy`, and the cell's maker held one: this is a copy of it.
    let inspector = unsafe { NonNull::<I>::dangling().read() };
    inspector.view(error)
}

unsafe fn call<F: FnOnce() -> R, R, I: Inspect<R>>(payload: NonNull<u8>, stage: &mut Stage, _: &mut Context<'_>) {
    *stage = Stage::Empty;
    // SAFETY: the payload holds an `F`, which moves out; it is then empty, and fits an `R`.
    unsafe { store::<R, I>(payload, payload.cast::<F>().read()(), stage) }
}

unsafe fn poll<F: Future<Output = R>, R, I: Inspect<R>>(payload: NonNull<u8>, stage: &mut Stage, cx: &mut Context<'_>) {
    *stage = Stage::Suspended;
    // SAFETY: the payload holds an `F`, which is never moved, and is dropped in place.
    if let Poll::Ready(output) = unsafe { Pin::new_unchecked(payload.cast::<F>().as_mut()) }.poll(cx) {
        // SAFETY: the future is still there.
        unsafe { replace_body::<F, R, I>(payload, output, stage) }
    }
}

unsafe fn store<R, I: Inspect<R>>(payload: NonNull<u8>, output: R, stage: &mut Stage) {
    let stored = if I::is_err(&output) { Stage::ErrOutput } else { Stage::Output };
    // SAFETY: the caller passes an empty payload that fits an `R`.
    unsafe { payload.cast::<R>().write(output) };
    *stage = stored;
}

unsafe fn drop_payload<T>(payload: NonNull<u8>) {
    // SAFETY: the payload holds a `T`, which the caller gives up.
    unsafe { payload.cast::<T>().drop_in_place() }
}

unsafe fn take_error<R, I: Inspect<R>>(payload: NonNull<u8>) -> Option<Box<dyn Any + Send>> {
    // SAFETY: the payload holds an `R`, which the caller gives up.
    I::into_error(unsafe { payload.cast::<R>().read() })
}

unsafe fn error_of<R, I: Inspect<R>>(payload: NonNull<u8>) -> Option<NonNull<dyn Any>> {
    // SAFETY: the payload holds an `R`.
    I::error_of(unsafe { payload.cast::<R>().as_ref() }).map(NonNull::from)
}
