//! Waiting for the first call that succeeds.

use std::error::Error;
use std::fmt;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::finishing_order::Unfinished;
use super::poll_until;
use crate::current;
use crate::error::TaskError;
use crate::handle::TaskHandle;
use crate::sys::park::Deadline;
use crate::sys::unwind::contain;

/// Why [`first_success`] has no value.
#[derive(Debug)]
#[non_exhaustive]
pub enum NoSuccess<E> {
    /// It was given no handles.
    NoCalls,
    /// Time ran out.
    TimedOut,
    /// Every call failed. This is the error of the last to do so, and also the [`source`](Error::source).
    Failed(TaskError<E>),
}

impl<E: fmt::Display + 'static> fmt::Display for NoSuccess<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCalls => f.write_str("there were no calls to wait for"),
            Self::TimedOut => f.write_str("no call succeeded in time"),
            Self::Failed(last) => write!(f, "every call failed, the last with: {last}"),
        }
    }
}

impl<E: fmt::Display + fmt::Debug + 'static> Error for NoSuccess<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::NoCalls | Self::TimedOut => None,
            Self::Failed(last) => Some(last),
        }
    }
}

/// Blocks until one call has succeeded, and [aborts](TaskHandle::abort) the rest. When `timeout` ends, it aborts all
/// of them. In async code, use [`first_success_async`].
///
/// The failures that it passes over count as read. A call that is still running, and fails later,
/// is reported.
///
/// ```
/// # use offhand_core as offhand;
/// let pool = offhand::ExecutorBuilder::fixed(2).build()?;
/// let mirrors = ["down", "8"].map(|answer| pool.execute(move || answer.parse::<u8>()));
/// assert_eq!(offhand::first_success(mirrors, None)?, 8);
/// # Ok::<(), offhand::BoxError>(())
/// ```
///
/// # Errors
/// If there are no calls, all of them fail, or time runs out.
#[track_caller]
pub fn first_success<T, E>(
    handles: impl IntoIterator<Item = TaskHandle<T, E>>,
    timeout: Option<Duration>,
) -> Result<T, NoSuccess<E>> {
    current::warn_if_async("first_success()", "first_success_async(..).await");
    let deadline = Deadline::after(timeout);
    let mut race = Race::new(handles);
    current::block_on(deadline, |waker| race.poll_decided(waker));
    race.finish()
}

/// As [`first_success`], for async code on any runtime.
///
/// The timeout begins at this call, and not at the first poll. Dropping the future lets the calls go on.
///
/// # Errors
/// If there are no calls, all of them fail, or time runs out.
pub fn first_success_async<T, E>(
    handles: impl IntoIterator<Item = TaskHandle<T, E>>,
    timeout: Option<Duration>,
) -> impl Future<Output = Result<T, NoSuccess<E>>> {
    let deadline = Deadline::after(timeout);
    let handles: Vec<_> = handles.into_iter().collect();
    async move {
        // The race starts in the task that awaits it, since that is the task that may lend its slot.
        let mut race = Race::new(handles);
        poll_until(deadline, |waker| race.poll_decided(waker)).await;
        race.finish()
    }
}

struct Race<T, E> {
    unfinished: Unfinished<T, E>,
    /// The first success, or else the latest failure.
    result: Result<T, NoSuccess<E>>,
}

impl<T, E> Race<T, E> {
    fn new(handles: impl IntoIterator<Item = TaskHandle<T, E>>) -> Self {
        Self { unfinished: Unfinished::new(handles), result: Err(NoSuccess::NoCalls) }
    }

    /// Whether one call has succeeded, or all have failed.
    fn poll_decided(&mut self, waker: &Waker) -> bool {
        while self.result.is_err() {
            match self.unfinished.poll_next(waker) {
                Poll::Ready(Some((_, handle))) => self.result = handle.join().map_err(NoSuccess::Failed),
                Poll::Ready(None) => break,
                Poll::Pending => return false,
            }
        }
        true
    }

    fn finish(self) -> Result<T, NoSuccess<E>> {
        let rest = self.unfinished.into_handles();
        // The last call is stopped first. Otherwise a worker that becomes free could start a later call.
        rest.iter().rev().for_each(|(_, handle)| handle.abort());
        if self.result.is_err() && !rest.is_empty() {
            return Err(NoSuccess::TimedOut);
        }
        // Joining marks a failure as read. The destructor of an unused value must not cost us the result.
        for (_, handle) in rest.into_iter().filter(|(_, handle)| handle.is_finished()) {
            contain(|| drop(handle.join()));
        }
        self.result
    }
}
