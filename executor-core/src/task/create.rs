//! Making a cell.

use super::body::{BodyKind, Inspect};
use super::header::Header;
use super::join::JoinRef;
use super::raw::RawCell;
use super::recycler::{self, Source};
use super::state::StateWord;
use super::task_ref::TaskRef;
use super::vtable::{Vtable, Vtables};
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::retry::Retryable;

/// Makes a cell for a closure. The call counts as queued on `executor`.
#[inline]
pub(crate) fn new_plain<F, R, I>(origin: Origin, executor: ExecutorId, body: F, _: I) -> (TaskRef, JoinRef<R>)
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
    I: Inspect<R>,
{
    // SAFETY: each vtable is that of its body and of `R`, both are `Send + 'static`, and we hold an `I`.
    unsafe {
        if const { is_bulky::<F>() } {
            new(const { &Vtables::<Header, Box<F>, R, I>::PLAIN }, origin, executor, Box::new(body))
        } else {
            new(const { &Vtables::<Header, F, R, I>::PLAIN }, origin, executor, body)
        }
    }
}

/// Makes a cell for a future. The call counts as queued on `executor`.
#[inline]
pub(crate) fn new_async<F, R, I>(origin: Origin, executor: ExecutorId, body: F, _: I) -> (TaskRef, JoinRef<R>)
where
    F: Future<Output = R> + Send + 'static,
    R: Send + 'static,
    I: Inspect<R>,
{
    // SAFETY: as in `new_plain`.
    unsafe { new(const { &Vtables::<Header, F, R, I>::ASYNC }, origin, executor, body) }
}

/// Makes a cell for a body that can run again. The call counts as queued on `executor`.
#[inline]
pub(crate) fn new_retryable<B: Retryable, I: Inspect<B::Output>>(
    origin: Origin,
    executor: ExecutorId,
    kind: BodyKind,
    body: B,
    _: I,
) -> (TaskRef, JoinRef<B::Output>) {
    let vtable = match kind {
        BodyKind::Plain => const { &Vtables::<Header, B, _, I>::retryable(BodyKind::Plain) },
        BodyKind::Async => const { &Vtables::<Header, B, _, I>::retryable(BodyKind::Async) },
    };
    // SAFETY: as in `new_plain`.
    unsafe { new(vtable, origin, executor, body) }
}

/// Evaluates `$call` with the future `$body`, of type `$type`, boxed if it is large.
///
/// Without optimisation, each function that a future is moved through copies it on the stack. So
/// the first function that gets it uses this.
#[doc(hidden)]
#[macro_export]
macro_rules! with_boxed_if_bulky {
    ($body:ident: $type:ty => $call:expr) => {
        if const { $crate::hooks::macros::is_bulky::<$type>() } {
            let $body = ::std::boxed::Box::pin($body);
            $call
        } else {
            $call
        }
    };
}

/// Whether a body is boxed, so that a kept handle or a tombstone does not keep its memory.
pub const fn is_bulky<F>() -> bool {
    size_of::<F>() > recycler::LARGEST - size_of::<Header>()
}

/// # Safety
/// `vtable` is that of a body `F` with the output `R`.
#[inline]
unsafe fn new<F, R>(vtable: &'static Vtable, origin: Origin, executor: ExecutorId, body: F) -> (TaskRef, JoinRef<R>) {
    let (block, source) = recycler::allocate(vtable.shape);
    let cell = RawCell(block.cast());
    // SAFETY: the block has the layout of this header followed by room for an `F` or an `R`.
    unsafe {
        block.cast().write(Header::new(StateWord::new(source == Source::Heap), vtable, origin, executor));
        block.add(vtable.payload_offset).cast::<F>().write(body);
        (TaskRef(cell), JoinRef::new(cell))
    }
}

#[cfg(test)]
pub(crate) fn test_call<T: Send + 'static>(
    body: impl FnOnce() -> T + Send + 'static,
) -> (TaskRef, JoinRef<Result<T, std::convert::Infallible>>) {
    let origin = Origin { nested_item: || "test", location: std::panic::Location::caller() };
    new_plain(origin, ExecutorId(0), || Ok(body()), crate::error_view::no_error)
}
