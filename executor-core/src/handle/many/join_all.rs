//! Waiting for every call.

use std::time::Duration;

use super::poll_until;
use crate::current;
use crate::error::TaskError;
use crate::handle::TaskHandle;
use crate::sys::park::Deadline;

/// Blocks until every call has ended, and gives the outcomes in the order of `handles`. In async
/// code, use [`join_all_async`].
///
/// When `timeout` ends, the unfinished calls are [aborted](TaskHandle::abort), and their outcome is
/// [`TimedOut`](crate::TaskErrorKind::TimedOut). A plain body that is running goes on, and sees
/// [`is_cancelled`](crate::is_cancelled).
///
/// ```
/// # use offhand_core as offhand;
/// let pool = offhand::ExecutorBuilder::fixed(2).build()?;
/// let squares = offhand::join_all((1..=3).map(|n| pool.submit(move || n * n)), None);
/// assert_eq!(squares.into_iter().collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
/// # Ok::<(), offhand::BoxError>(())
/// ```
#[track_caller]
pub fn join_all<T, E>(
    handles: impl IntoIterator<Item = TaskHandle<T, E>>,
    timeout: Option<Duration>,
) -> Vec<Result<T, TaskError<E>>> {
    current::warn_if_async("join_all()", "join_all_async(..).await");
    let deadline = Deadline::after(timeout);
    let handles: Vec<_> = handles.into_iter().collect();
    if handles.iter().all(|handle| handle.is_finished() || handle.wait_lending(deadline)) {
        handles.into_iter().map(TaskHandle::join).collect()
    } else {
        outcomes_at_deadline(handles)
    }
}

/// As [`join_all`], for async code on any runtime.
///
/// The timeout begins at this call, and not at the first poll. Dropping the future lets the calls go on.
pub fn join_all_async<T, E>(
    handles: impl IntoIterator<Item = TaskHandle<T, E>>,
    timeout: Option<Duration>,
) -> impl Future<Output = Vec<Result<T, TaskError<E>>>> {
    let deadline = Deadline::after(timeout);
    let handles: Vec<_> = handles.into_iter().collect();
    async move {
        let mut finished = 0;
        poll_until(deadline, |waker| {
            finished += handles[finished..].iter().take_while(|handle| handle.poll_finished(waker)).count();
            finished == handles.len()
        })
        .await;
        if finished == handles.len() {
            handles.into_iter().map(TaskHandle::join).collect()
        } else {
            outcomes_at_deadline(handles)
        }
    }
}

fn outcomes_at_deadline<T, E>(handles: Vec<TaskHandle<T, E>>) -> Vec<Result<T, TaskError<E>>> {
    let outcome = |handle: TaskHandle<T, E>| {
        if handle.is_finished() {
            return handle.join();
        }
        // Whatever the body returns after it has been told to stop is not its result.
        let error = handle.timed_out();
        handle.abort();
        Err(error.widen())
    };
    // The last call is stopped first. Otherwise a worker that becomes free could start a later call.
    let mut outcomes: Vec<_> = handles.into_iter().rev().map(outcome).collect();
    outcomes.reverse();
    outcomes
}
