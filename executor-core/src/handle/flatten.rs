//! One `Result` in place of two.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::TaskHandle;
use crate::error::TaskError;

/// A handle whose [`TaskError`] is turned into the body's own error type.
#[derive(Debug)]
pub struct Flatten<T, E>(TaskHandle<Result<T, E>>);

impl<T, E: From<TaskError>> TaskHandle<Result<T, E>> {
    /// Gives `Result<T, E>` when joined or awaited. `io::Error`, [`BoxError`](crate::BoxError) and
    /// `anyhow::Error` all qualify as `E`.
    pub fn flatten(self) -> Flatten<T, E> {
        Flatten(self)
    }
}

impl<T, E: From<TaskError>> Flatten<T, E> {
    /// As [`TaskHandle::join`].
    ///
    /// # Errors
    /// If the body returned an error, panicked or never ran.
    pub fn join(self) -> Result<T, E> {
        self.0.join()?
    }
}

impl<T, E: From<TaskError>> Future for Flatten<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(|outcome| outcome?)
    }
}
