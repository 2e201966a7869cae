//! Waiting for calls.

mod confirmed;
mod flatten;
mod many;

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

pub use confirmed::Confirmed;
pub use flatten::Flatten;
pub use many::{FinishingOrder, NoSuccess, finishing_order, first_success, join_all};

use crate::engine::{self, waiting};
use crate::error::{TaskError, TaskErrorKind};
use crate::sys::park::{Deadline, Parker};
use crate::sys::spin::Spin;
use crate::task::{Receipt, Status};

/// A call's outcome: [`join`](Self::join) it, `.await` it on any runtime, or drop it.
///
/// Dropping it lets the task go on. A failure that nobody reads from the handle goes to
/// [`on_failure`](crate::AsyncConfigurer::on_failure).
pub struct TaskHandle<R> {
    /// Gone once `poll` has returned the outcome.
    receipt: Option<Receipt<R>>,
}

const TAKEN: &str = "this handle has already been awaited to its end";

impl<R> TaskHandle<R> {
    #[inline]
    pub(crate) fn new(receipt: Receipt<R>) -> Self {
        Self { receipt: Some(receipt) }
    }

    /// Blocks until the call has ended. In async code, write `.await` instead.
    ///
    /// A task that joins a call still queued on its own executor lends that call its place, so
    /// this cannot deadlock the executor.
    ///
    /// # Errors
    /// If the body panicked or never ran.
    #[inline]
    pub fn join(self) -> Result<R, TaskError> {
        if !self.is_finished() {
            self.wait_lending(Deadline::Never);
        }
        self.receipt.expect(TAKEN).take()
    }

    #[inline(never)]
    fn wait_lending(&self, deadline: Deadline) -> bool {
        // The loan comes first, or the spin would wait for a call that nobody runs.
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

    /// The handle again, if the executor took the call. It never waits.
    ///
    /// # Errors
    /// If the call was rejected or discarded, or its executor is shut down or unavailable. The
    /// failure then counts as read.
    pub fn accepted(self) -> Result<Self, TaskError> {
        let is_refusal =
            |receipt: &Receipt<R>| receipt.was_refused() && receipt.error_kind() != Some(TaskErrorKind::Cancelled);
        if self.receipt.as_ref().is_some_and(is_refusal) {
            return self.join().map(|_| unreachable!("a refused call has an error"));
        }
        Ok(self)
    }
}

impl<R> Future for TaskHandle<R> {
    type Output = Result<R, TaskError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.poll_finished(cx.waker()) {
            Poll::Ready(self.receipt.take().expect(TAKEN).take())
        } else {
            Poll::Pending
        }
    }
}

impl<R> fmt::Debug for TaskHandle<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = self.receipt.as_ref().map_or("", |receipt| receipt.origin().function());
        f.debug_struct("TaskHandle").field("function", &function).field("finished", &self.is_finished()).finish()
    }
}

// A panic elsewhere cannot leave a handle in a broken state.
impl<R> std::panic::UnwindSafe for TaskHandle<R> {}
impl<R> std::panic::RefUnwindSafe for TaskHandle<R> {}
