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

use crate::context::Inherited;
use crate::current::{self, CurrentTask};
use crate::error::{TaskError, TaskErrorKind};
use crate::refusal::Refusal;
use crate::sys::fork;
use crate::sys::park::Deadline;
use crate::sys::spin::Spin;
use crate::task::{Header, JoinRef, Status, TaskRef};
use crate::{engine, lifecycle, virtual_time};

/// A call's outcome: [`join`](Self::join) it, `.await` it on any runtime, or drop it.
///
/// A task whose body returns `Result<T, E>` gives a `TaskHandle<T, E>`, and one whose body returns a
/// plain `T` gives a `TaskHandle<T>`. Either way the outcome is one `Result`, which is `Ok` only if
/// the body ran and succeeded.
///
/// Dropping the handle lets the task go on. A failure that nobody reads from the handle goes to
/// [`on_failure`](crate::AsyncConfigurer::on_failure).
pub struct TaskHandle<T, E = Infallible> {
    /// It is gone once `poll` has returned the outcome.
    call: Option<JoinRef<Result<T, E>>>,
}

const TAKEN: &str = "this handle has already been awaited to its end";

impl<T, E> TaskHandle<T, E> {
    #[inline]
    pub(crate) fn new(call: JoinRef<Result<T, E>>) -> Self {
        Self { call: Some(call) }
    }

    /// Blocks until the call has ended. In async code, write `.await` instead.
    ///
    /// A task that joins a call still queued on its own executor lends that call its slot, so
    /// this cannot deadlock the executor.
    ///
    /// # Errors
    /// If the body returned an error, panicked or never ran.
    #[inline]
    #[track_caller]
    pub fn join(mut self) -> Result<T, TaskError<E>> {
        if !self.is_finished() {
            current::warn_if_async("join()", ".await");
            self.wait_lending(Deadline::Never);
        }
        self.take_outcome()
    }

    #[inline]
    fn take_outcome(&mut self) -> Result<T, TaskError<E>> {
        // Only in a forked child does a wait end before its call has.
        self.call.take().expect(TAKEN).take().unwrap_or_else(|| Err(Refusal::Forked.into_error(&"".into()).widen()))
    }

    #[inline(never)]
    fn wait_lending(&self, deadline: Deadline) -> bool {
        // Lend the slot before spinning. Otherwise the spin would wait for a call that nobody runs.
        if let (Some(call), Some(frame)) = (&self.call, CurrentTask::frame())
            && call.queued_on() == Some(frame.executor)
        {
            current::want(call);
        }
        Spin::new().until(|| self.is_finished()) || current::block_on(deadline, |waker| self.poll_finished(waker))
    }

    fn poll_finished(&self, waker: &Waker) -> bool {
        let Some(call) = self.call.as_ref().filter(|call| call.status() != Status::Done && !fork::is_broken()) else {
            return true;
        };
        skip_pauses_in_tests(call, waker);
        current::want(call);
        call.poll_done(waker)
    }

    pub(crate) fn share_call(&self) -> Option<TaskRef> {
        self.call.as_ref().map(JoinRef::share)
    }

    /// How the call has ended, without reading its outcome. If it has not, `waker` fires when it does.
    pub(crate) fn peek_outcome(&self, waker: &Waker) -> Option<Result<(), TaskErrorKind>> {
        let call = self.call.as_ref().expect(TAKEN);
        (call.status() == Status::Done || call.poll_done(waker)).then(|| call.failure_kind().map_or(Ok(()), Err))
    }

    /// Blocks until the call has ended or `timeout` has passed, and says whether it has ended.
    /// The call is left alone either way, and no slot is lent to it.
    #[track_caller]
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        let Some(call) = self.call.as_ref().filter(|_| !self.is_finished() && !timeout.is_zero()) else {
            return self.is_finished();
        };
        current::warn_if_async("wait_timeout()", "tokio::time::timeout(limit, &mut handle).await");
        let mut watcher = None;
        current::wait(Deadline::after(timeout), |waker| {
            watcher.get_or_insert_with(|| call.share().watch(waker.clone())).status() == Status::Done
        })
    }

    /// Whether the call has ended, so that [`join`](Self::join) would not block.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.call.as_ref().is_none_or(|call| call.status() == Status::Done)
    }

    /// Cancels the call, if it waits: in the queue, or for its delay, its key or a retry.
    ///
    /// True means that the body will not run from now on: its room in the queue is free, and its arguments
    /// are dropped. False means that the call has ended or is running. A running body then sees
    /// [`is_cancelled`](crate::is_cancelled), its result still arrives, and it is not retried.
    pub fn cancel(&self) -> bool {
        let Some(call) = &self.call else { return false };
        lifecycle::cancel(&call.share()) || call.was_refused() && call.error_kind() == Some(TaskErrorKind::Cancelled)
    }

    /// Stops the call as soon as that is possible. It does not wait.
    ///
    /// - A call that waits is [cancelled](Self::cancel).
    /// - A running `async` body is dropped at its next await. Its destructors run first, in its
    ///   span and decorators, and then the call ends as [`Cancelled`](TaskErrorKind::Cancelled).
    /// - A running plain body cannot be interrupted. It sees [`is_cancelled`](crate::is_cancelled),
    ///   and its result still arrives.
    ///
    /// A call that has ended keeps its outcome, and one that has gone to a broker goes on.
    ///
    /// ```
    /// # use offhand_core as offhand;
    /// let pool = offhand::ExecutorBuilder::fixed(1).build()?;
    /// let hung = pool.spawn(std::future::pending::<()>());
    /// hung.abort();
    /// assert_eq!(hung.join().unwrap_err().kind(), offhand::TaskErrorKind::Cancelled);
    /// # Ok::<(), offhand::BoxError>(())
    /// ```
    pub fn abort(&self) {
        if let Some(call) = self.call.as_ref().map(JoinRef::share)
            && !lifecycle::cancel(&call)
        {
            lifecycle::abort_running(&call);
        }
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
        let is_refusal =
            |call: &JoinRef<Result<T, E>>| call.was_refused() && call.error_kind() != Some(TaskErrorKind::Cancelled);
        if self.call.as_ref().is_some_and(is_refusal) {
            return Err(self.into_refusal());
        }
        Ok(self)
    }

    /// Takes the error of a call that has ended without a result from its body.
    fn into_refusal(self) -> TaskError {
        let refusal = self.join().err().and_then(|error| error.into_returned().err());
        refusal.expect("a refused call has no result")
    }

    /// The error for this call, which has missed a deadline.
    fn timed_out(&self) -> TaskError {
        let engine = self.call.as_ref().and_then(|call| engine::find(call.executor_id()));
        let executor = engine.map(|engine| engine.name().clone()).unwrap_or_default();
        TaskError::new(TaskErrorKind::TimedOut, &executor, "the call had not ended when time ran out")
    }
}

#[inline]
fn skip_pauses_in_tests(call: &Header, waker: &Waker) {
    if Inherited::current().scope.is_some() {
        virtual_time::skip_pauses_before(call, waker);
    }
}

impl<T, E> Future for TaskHandle<T, E> {
    type Output = Result<T, TaskError<E>>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.poll_finished(cx.waker()) { Poll::Ready(self.take_outcome()) } else { Poll::Pending }
    }
}

impl<T, E> fmt::Debug for TaskHandle<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = self.call.as_ref().map_or("", |call| call.origin().function());
        f.debug_struct("TaskHandle").field("function", &function).field("finished", &self.is_finished()).finish()
    }
}

// A panic elsewhere cannot leave a handle in a broken state.
impl<T, E> std::panic::UnwindSafe for TaskHandle<T, E> {}
impl<T, E> std::panic::RefUnwindSafe for TaskHandle<T, E> {}
