//! What the cell needs to know of a body's type.

use std::any::Any;

use crate::error_view::{ErrorView, ViewError};

/// Whether a body is a closure or a future.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyKind {
    /// A plain function or closure.
    Plain,
    /// An `async fn`.
    Async,
}

/// A zero-sized value that finds and views the `Err` in a cell's output, which is always a `Result`.
pub(crate) trait Inspect<R>: Copy + Send + Sync + 'static {
    fn is_err(output: &R) -> bool;
    fn error_of(output: &R) -> Option<&dyn Any>;
    fn into_error(output: R) -> Option<Box<dyn Any + Send>>;
    /// # Panics
    /// If `error` is not of the output's error type.
    fn view(self, error: &dyn Any) -> ErrorView<'_>;
}

impl<T, E: Send + 'static, V: ViewError<E>> Inspect<Result<T, E>> for V {
    #[inline(always)]
    fn is_err(output: &Result<T, E>) -> bool {
        output.is_err()
    }

    fn error_of(output: &Result<T, E>) -> Option<&dyn Any> {
        output.as_ref().err().map(|error| error as _)
    }

    fn into_error(output: Result<T, E>) -> Option<Box<dyn Any + Send>> {
        match output {
            Ok(_) => None,
            Err(error) => Some(Box::new(error)),
        }
    }

    fn view(self, error: &dyn Any) -> ErrorView<'_> {
        self(error.downcast_ref().expect("a cell views only its own error"))
    }
}
