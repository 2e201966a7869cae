//! A handle that gives the body's own error type.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::TaskHandle;
use crate::error::TaskError;

/// A handle that gives `Result<T, E>`, from [`TaskHandle::flatten`].
pub struct Flatten<T, E>(pub(super) TaskHandle<T, E>);

impl<T, E: From<TaskError>> Flatten<T, E> {
    /// As [`TaskHandle::join`].
    ///
    /// # Errors
    /// If the body returned an error, panicked or never ran.
    #[track_caller]
    pub fn join(self) -> Result<T, E> {
        self.0.join().map_err(into_body_error)
    }

    /// As [`TaskHandle::is_finished`].
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// As [`TaskHandle::cancel`].
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }

    /// As [`TaskHandle::abort`].
    pub fn abort(&self) {
        self.0.abort();
    }
}

fn into_body_error<E: From<TaskError>>(error: TaskError<E>) -> E {
    error.into_returned().unwrap_or_else(E::from)
}

impl<T, E: From<TaskError>> Future for Flatten<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map_err(into_body_error)
    }
}

impl<T, E> fmt::Debug for Flatten<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Flatten").field(&self.0).finish()
    }
}
