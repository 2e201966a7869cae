//! Turns what a body returns into the `Result` that its cell stores and its handle gives.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

/// One way to read a body's return type `R` as a value and an error.
#[diagnostic::on_unimplemented(
    message = "`#[async_task]` took `{R}` for another type, because it is written as `Result<..>`",
    label = "not a standard `Result` of the types that are written here",
    note = "for an alias of `Result`, write the type out as `std::result::Result<T, E>`",
    note = "for any other type, import it under another name with `use ... as ...`"
)]
pub trait ReturnShape<R>: 'static {
    /// The `T` of the call's `TaskHandle<T, E>`.
    type Value;
    /// The `E` of the call's `TaskHandle<T, E>`.
    type Error;

    /// Converts what the body returned.
    fn into_result(output: R) -> Result<Self::Value, Self::Error>;
}

/// The shape of a return type that is, or is not, a `Result`. A constant lets the compiler choose.
pub struct Shape<const IS_RESULT: bool>;

/// The whole return type is the value.
pub type ValueShape = Shape<false>;

/// The return type is a `Result`.
pub type ResultShape = Shape<true>;

/// The return type is exactly `Result<T, E>`.
pub struct ExactResultShape<T, E>(PhantomData<(T, E)>);

#[diagnostic::do_not_recommend]
impl<R> ReturnShape<R> for ValueShape {
    type Value = R;
    type Error = Infallible;

    #[inline(always)]
    fn into_result(output: R) -> Result<R, Infallible> {
        Ok(output)
    }
}

#[diagnostic::do_not_recommend]
impl<T, E> ReturnShape<Result<T, E>> for ResultShape {
    type Value = T;
    type Error = E;

    #[inline(always)]
    fn into_result(output: Result<T, E>) -> Result<T, E> {
        output
    }
}

#[diagnostic::do_not_recommend]
impl<T: 'static, E: 'static> ReturnShape<Result<T, E>> for ExactResultShape<T, E> {
    type Value = T;
    type Error = E;

    #[inline(always)]
    fn into_result(output: Result<T, E>) -> Result<T, E> {
        output
    }
}

/// Wraps a closure so that it returns a `Result`. The wrapper is no larger than the closure.
#[inline(always)]
pub(crate) fn result_closure<S: ReturnShape<R>, R>(
    body: impl FnOnce() -> R,
) -> impl FnOnce() -> Result<S::Value, S::Error> {
    move || S::into_result(body())
}

pin_project_lite::pin_project! {
    /// Wraps a future so that it gives a `Result`. An `async` block would store the future twice.
    pub(crate) struct ResultFuture<S, F> {
        #[pin]
        body: F,
        shape: PhantomData<fn() -> S>,
    }
}

impl<S, F> ResultFuture<S, F> {
    #[inline(always)]
    pub(crate) fn new(body: F) -> Self {
        Self { body, shape: PhantomData }
    }
}

impl<S: ReturnShape<F::Output>, F: Future> Future for ResultFuture<S, F> {
    type Output = Result<S::Value, S::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match self.project().body.poll(cx) {
            Poll::Ready(output) => Poll::Ready(S::into_result(output)),
            Poll::Pending => Poll::Pending,
        }
    }
}

/// A [`ReturnShape`] whose value and error can leave the worker's thread.
pub trait SendShape<R>: ReturnShape<R, Value: Send + 'static, Error: Send + 'static> {}

impl<R, S: ReturnShape<R, Value: Send + 'static, Error: Send + 'static>> SendShape<R> for S {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_a_plain_value_adds_no_bytes_to_a_cell() {
        let argument = [7_u64; 3];
        assert_eq!(size_of_val(&result_closure::<ValueShape, _>(move || argument)), size_of_val(&argument));
        let future = async move { argument };
        assert_eq!(size_of_val(&future), size_of_val(&ResultFuture::<ValueShape, _>::new(future)));
        assert_eq!(size_of_val(&ValueShape::into_result(argument)), size_of_val(&argument));
    }
}
