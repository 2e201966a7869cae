//! Bodies that can run again. Each attempt gets a clone of the closure, and so of the arguments.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::shape::ReturnShape;

/// What a cell needs of a body that can run again.
pub(crate) trait Retryable: Send + 'static {
    type Output: Send + 'static;

    /// Goes on with the running attempt, or begins the next. `None` means a failure that may be retried.
    fn poll_attempt(&mut self, cx: &mut Context<'_>) -> Poll<Option<Self::Output>>;

    fn drop_attempt(&mut self);

    /// `None` if the last attempt was dropped.
    fn take_last_failure(&mut self) -> Option<Self::Output>;
}

/// `F` starts an attempt, which is a future of type `A`. The future's output has the shape `S`.
pub(crate) struct Retrying<S, F, A, E> {
    start: F,
    when: fn(&E) -> bool,
    attempt: Option<A>,
    last_error: Option<E>,
    shape: PhantomData<fn() -> S>,
}

impl<S, F, A, E> Retrying<S, F, A, E> {
    pub(crate) fn new(start: F, when: fn(&E) -> bool) -> Self {
        Self { start, when, attempt: None, last_error: None, shape: PhantomData }
    }
}

impl<S, F, A, E> Retryable for Retrying<S, F, A, E>
where
    S: ReturnShape<A::Output, Value: Send + 'static, Error = E>,
    F: FnOnce() -> A + Clone + Send + 'static,
    A: Future + Unpin + Send + 'static,
    E: Send + 'static,
{
    type Output = Result<S::Value, E>;

    fn poll_attempt(&mut self, cx: &mut Context<'_>) -> Poll<Option<Self::Output>> {
        self.last_error = None;
        let attempt = self.attempt.get_or_insert_with(|| self.start.clone()());
        let output = S::into_result(std::task::ready!(Pin::new(attempt).poll(cx)));
        self.attempt = None;
        Poll::Ready(match output {
            Err(error) if (self.when)(&error) => {
                self.last_error = Some(error);
                None
            }
            output => Some(output),
        })
    }

    fn drop_attempt(&mut self) {
        self.attempt = None;
    }

    fn take_last_failure(&mut self) -> Option<Self::Output> {
        self.last_error.take().map(Err)
    }
}
