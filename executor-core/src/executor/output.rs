//! What a body that is given to `execute` or `spawn` may return.

use std::convert::Infallible;
use std::fmt::Debug;

use crate::error_view::ErrorView;
use crate::shape::ReturnShape;

/// What a body given to [`execute`](crate::Executor::execute) or [`spawn`](crate::Executor::spawn)
/// may return: `()`, or any `Result<T, E>` where `E: Debug`.
///
/// This trait is sealed, so other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "`execute` and `spawn` take a body that returns `()`, or `Result<T, E>` where `E: Debug`",
    label = "this body returns `{Self}`",
    note = "for a closure that returns a plain value, use `submit`",
    note = "for a future, wrap the value as `Ok::<_, std::convert::Infallible>(value)`"
)]
pub trait TaskOutput:
    sealed::IntoResult<<Self as TaskOutput>::Value, <Self as TaskOutput>::Error> + Send + 'static
{
    /// The `T` of the call's [`TaskHandle<T, E>`](crate::TaskHandle).
    type Value: Send + 'static;
    /// The `E` of the call's [`TaskHandle<T, E>`](crate::TaskHandle).
    type Error: Debug + Send + 'static;
}

mod sealed {
    pub trait IntoResult<T, E> {
        fn into_result(self) -> Result<T, E>;
    }

    pub trait Function {
        type Output;
    }

    impl<T> Function for fn() -> T {
        type Output = T;
    }
}

/// `!`, the type of a body that only panics or loops. Stable Rust cannot name it directly.
type Never = <fn() -> ! as sealed::Function>::Output;

impl TaskOutput for () {
    type Value = ();
    type Error = Infallible;
}

impl sealed::IntoResult<(), Infallible> for () {
    #[inline]
    fn into_result(self) -> Result<(), Infallible> {
        Ok(())
    }
}

impl TaskOutput for Never {
    type Value = ();
    type Error = Infallible;
}

impl sealed::IntoResult<(), Infallible> for Never {
    fn into_result(self) -> Result<(), Infallible> {
        self
    }
}

impl<T: Send + 'static, E: Debug + Send + 'static> TaskOutput for Result<T, E> {
    type Value = T;
    type Error = E;
}

impl<T, E> sealed::IntoResult<T, E> for Result<T, E> {
    #[inline]
    fn into_result(self) -> Self {
        self
    }
}

/// The shape of every [`TaskOutput`].
pub(super) struct OutputShape;

impl<R: TaskOutput> ReturnShape<R> for OutputShape {
    type Value = R::Value;
    type Error = R::Error;

    #[inline(always)]
    fn into_result(output: R) -> Result<R::Value, R::Error> {
        output.into_result()
    }
}

pub(super) fn view_error<R: TaskOutput>(error: &R::Error) -> ErrorView<'_> {
    ErrorView::of_debug(error)
}
