//! Waiting for calls.

mod confirmed;
mod finished;
mod flatten;
mod many;

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

pub use confirmed::Confirmed;
pub use flatten::Flatten;
pub use many::{
    FinishingOrder, NoSuccess, finishing_order, first_success, first_success_async, join_all, join_all_async,
};

use crate::engine::{self, waiting};
use crate::error::{TaskError, TaskErrorKind};
use crate::sys::park::{Deadline, Parker};
use crate::sys::spin::Spin;
use crate::task::{Receipt, Status};

/// A call's outcome: [`join`](Self::join) it, `.await` it on any runtime, or drop it.
///
/// A task whose body returns `Result<T, E>` gives a `TaskHandle<T, E>`, and one whose body returns a
/// plain `T` gives a `TaskHandle<T>`. Either way the outcome is one `Result`, which is `Ok` only if
/// the body ran and succeeded.
///
/// Dropping the handle lets the task go on. A failure that nobody reads from the handle goes to
/// [`on_failure`](crate::AsyncConfigurer::on_failure).
pub struct TaskHandle<T, E = Infallible> {
    /// Gone once `poll` has returned the outcome.
    receipt: Option<Receipt<Result<T, E>>>,
}

const TAKEN: &str = "this handle has already been awaited to its end";

impl<T, E> TaskHandle<T, E> {
    #[inline]
    pub(crate) fn new(receipt: Receipt<Result<T, E>>) -> Self {
        Self { receipt: Some(receipt) }
    }

    /// Blocks until the call has ended. In async code, write `.await` instead.
    ///
    /// A task that joins a call still queued on its own executor lends that call its place, so
    /// this cannot deadlock the executor.
    ///
    /// # Errors
    /// If the body returned an error, panicked or never ran.
    #[inline]
    pub fn join(self) -> Result<T, TaskError<E>> {
        if !self.is_finished() {
            self.wait_lending(Deadline::Never);
        }
        self.receipt.expect(TAKEN).take()
    }

    #[inline(never)]
    fn wait_lending(&self, deadline: Deadline) -> bool {
        // Lend the place before spinning. Otherwise the spin would wait for a call that nobody runs.
        self.receipt.iter().filter(|receipt| waiting::may_lend_to(receipt)).for_each(waiting::want);
        Spin::new().until(|| self.is_finished()) || waiting::block_on(deadline, |waker| self.poll_finished(waker))
    }

    fn poll_finished(&self, waker: &Waker) -> bool {
        self.receipt.as_ref().is_none_or(|receipt| {
            receipt.status() == Status::Done || {
                waiting::want(receipt);
                receipt.poll_as_awaiter(waker)
            }
        })
    }

    /// Blocks until the call has ended or `timeout` has passed, and says whether it has ended.
    /// The call is left alone either way, and no place is lent to it.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.is_finished()
            || self.receipt.as_ref().is_none_or(|receipt| {
                !timeout.is_zero()
                    && Parker::new().wait(Deadline::after(timeout), |waker| receipt.poll_as_watcher(waker))
            })
    }

    /// Whether the call has ended, so that [`join`](Self::join) would not block.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.receipt.as_ref().is_none_or(|receipt| receipt.status() == Status::Done)
    }

    /// Cancels the call. True if its body will now never run: its place in the queue is then
    /// free, and its arguments are dropped. False if it has ended or is running; a running body
    /// then sees [`is_cancelled`](crate::is_cancelled), and its result still arrives.
    pub fn cancel(&self) -> bool {
        let Some(receipt) = &self.receipt else { return false };
        let cancelled = engine::cancel(&receipt.share());
        if !cancelled {
            receipt.request_cancel();
        }
        cancelled || receipt.error_kind() == Some(TaskErrorKind::Cancelled)
    }

    /// Gives the body's own `Result<T, E>` when joined or awaited. If the body panics or never runs,
    /// the [`TaskError`] is converted to an `E`. `io::Error`, [`BoxError`](crate::BoxError) and
    /// `anyhow::Error` all qualify as `E`.
    pub fn flatten(self) -> Flatten<T, E>
    where
        E: From<TaskError>,
    {
        Flatten(self)
    }

    /// The handle again, if the executor took the call. It never waits.
    ///
    /// # Errors
    /// If the call was rejected or discarded, or its executor is shut down or unavailable. The
    /// failure then counts as read.
    pub fn accepted(self) -> Result<Self, TaskError> {
        let is_refusal = |receipt: &Receipt<Result<T, E>>| {
            receipt.was_refused() && receipt.error_kind() != Some(TaskErrorKind::Cancelled)
        };
        if self.receipt.as_ref().is_some_and(is_refusal) {
            return Err(self.into_refusal());
        }
        Ok(self)
    }

    /// Takes the error of a call that has ended without a result from its body.
    fn into_refusal(self) -> TaskError {
        let refusal = self.join().err().and_then(|error| error.into_returned().err());
        refusal.expect("a refused call has no result")
    }

    /// Stops a call whose outcome is no longer wanted.
    fn stop(&self) {
        self.cancel();
    }

    /// The error for this call, which has missed a deadline.
    fn timed_out(&self) -> TaskError {
        let engine = self.receipt.as_ref().and_then(|receipt| engine::live::find(receipt.executor_id()));
        let executor = engine.map(|engine| engine.name().clone()).unwrap_or_default();
        TaskError::new(TaskErrorKind::TimedOut, &executor, "the call had not ended when time ran out")
    }
}

impl<T, E> Future for TaskHandle<T, E> {
    type Output = Result<T, TaskError<E>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.poll_finished(cx.waker()) {
            Poll::Ready(self.receipt.take().expect(TAKEN).take())
        } else {
            Poll::Pending
        }
    }
}

impl<T, E> fmt::Debug for TaskHandle<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = self.receipt.as_ref().map_or("", |receipt| receipt.origin().function());
        f.debug_struct("TaskHandle").field("function", &function).field("finished", &self.is_finished()).finish()
    }
}

// A panic elsewhere cannot leave a handle in a broken state.
impl<T, E> std::panic::UnwindSafe for TaskHandle<T, E> {}
impl<T, E> std::panic::RefUnwindSafe for TaskHandle<T, E> {}
