//! Blocking on many handles. Async code has the `futures` crate for this.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::time::Duration;

use super::TaskHandle;
use crate::engine::waiting;
use crate::error::TaskError;
use crate::sys::lock;
use crate::sys::park::Deadline;
use crate::sys::unwind::contain;

/// Waits for every call, and gives the outcomes in the order of `handles`.
///
/// When `timeout` ends, the unfinished calls are cancelled, and their outcome is
/// [`Cancelled`](crate::TaskErrorKind::Cancelled). One that is running goes on, and sees
/// [`is_cancelled`](crate::is_cancelled).
///
/// ```
/// # use offhand_core as offhand;
/// let pool = offhand::ExecutorBuilder::fixed(2).build()?;
/// let squares = offhand::join_all((1..=3).map(|n| pool.submit(move || n * n)), None);
/// assert_eq!(squares.into_iter().collect::<Result<Vec<_>, _>>()?, [1, 4, 9]);
/// # Ok::<(), offhand::BoxError>(())
/// ```
pub fn join_all<R>(
    handles: impl IntoIterator<Item = TaskHandle<R>>,
    timeout: Option<Duration>,
) -> Vec<Result<R, TaskError>> {
    let deadline = Deadline::after(timeout);
    let handles: Vec<_> = handles.into_iter().collect();
    if handles.iter().all(|handle| handle.is_finished() || handle.wait_lending(deadline)) {
        return handles.into_iter().map(TaskHandle::join).collect();
    }
    // Decided before cancelling: what a body returns because it was cancelled is no result.
    let outcome = |handle: TaskHandle<R>| {
        if handle.is_finished() || handle.cancel() && handle.is_finished() {
            handle.join()
        } else {
            Err(TaskError::timed_out())
        }
    };
    // Last first, so that a worker that one frees does not begin the next.
    let mut outcomes: Vec<_> = handles.into_iter().rev().map(outcome).collect();
    outcomes.reverse();
    outcomes
}

/// Yields each call's index and outcome as it ends, until all have or `timeout` has passed.
/// Calls that have ended already come first, in the order of `handles`.
///
/// ```
/// # use offhand_core as offhand;
/// let pool = offhand::ExecutorBuilder::fixed(2).build()?;
/// let handles = (0..3).map(|n| pool.submit(move || n * 10));
/// for (index, outcome) in offhand::finishing_order(handles, None) {
///     assert_eq!(outcome?, index * 10);
/// }
/// # Ok::<(), offhand::BoxError>(())
/// ```
pub fn finishing_order<R>(
    handles: impl IntoIterator<Item = TaskHandle<R>>,
    timeout: Option<Duration>,
) -> FinishingOrder<R> {
    let deadline = Deadline::after(timeout);
    let ended = Arc::new(Mutex::new(Ended::default()));
    let watch = |(index, handle): (usize, TaskHandle<R>)| {
        let waker = Waker::from(Arc::new(Herald { index, ended: ended.clone() }));
        if handle.poll_finished(&waker) {
            waker.wake();
        }
        Some(handle)
    };
    let handles: Vec<_> = handles.into_iter().enumerate().map(watch).collect();
    FinishingOrder { left: handles.len(), handles, ended, deadline }
}

#[derive(Default)]
struct Ended {
    indices: VecDeque<usize>,
    reader: Option<Waker>,
}

struct Herald {
    index: usize,
    ended: Arc<Mutex<Ended>>,
}

impl Wake for Herald {
    fn wake(self: Arc<Self>) {
        let mut ended = lock(&self.ended);
        ended.indices.push_back(self.index);
        if let Some(reader) = ended.reader.take() {
            reader.wake();
        }
    }
}

/// The iterator of [`finishing_order`]. Dropping it lets the remaining calls go on.
pub struct FinishingOrder<R> {
    handles: Vec<Option<TaskHandle<R>>>,
    left: usize,
    ended: Arc<Mutex<Ended>>,
    deadline: Deadline,
}

impl<R> FinishingOrder<R> {
    /// The calls that have not been yielded, with their indices.
    pub fn into_remaining(self) -> Vec<(usize, TaskHandle<R>)> {
        self.handles.into_iter().enumerate().filter_map(|(index, handle)| Some((index, handle?))).collect()
    }
}

impl<R> Iterator for FinishingOrder<R> {
    type Item = (usize, Result<R, TaskError>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut next = None;
        waiting::block_on(self.deadline, |waker| {
            let mut ended = lock(&self.ended);
            ended.reader = Some(waker.clone());
            // A call that ends while it is first polled is announced twice.
            next = std::iter::from_fn(|| ended.indices.pop_front())
                .find_map(|index| Some((index, self.handles[index].take()?)));
            next.is_some() || self.left == 0
        });
        let (index, handle) = next?;
        self.left -= 1;
        Some((index, handle.join()))
    }
}

impl<R> fmt::Debug for FinishingOrder<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FinishingOrder").field("left", &self.left).finish_non_exhaustive()
    }
}

/// Why [`first_success`] has no value.
#[derive(Debug)]
#[non_exhaustive]
pub enum NoSuccess<E> {
    /// It was given no handles.
    NoCalls,
    /// Time ran out.
    TimedOut,
    /// Every call failed, and the last to do so returned this error.
    Failed(E),
    /// Every call failed, and the last to do so panicked or never ran.
    Task(TaskError),
}

impl<E: fmt::Display> fmt::Display for NoSuccess<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let last: &dyn fmt::Display = match self {
            Self::NoCalls => return f.write_str("there were no calls to wait for"),
            Self::TimedOut => return f.write_str("no call succeeded in time"),
            Self::Failed(error) => error,
            Self::Task(error) => error,
        };
        write!(f, "every call failed, the last with: {last}")
    }
}

impl<E: fmt::Display + fmt::Debug> std::error::Error for NoSuccess<E> {}

/// Waits for the first call to return `Ok`, and cancels the rest, as it does when `timeout` ends.
/// The failures that it passes over count as read; a call that is still running, and fails later,
/// is reported.
///
/// ```
/// # use offhand_core as offhand;
/// let pool = offhand::ExecutorBuilder::fixed(2).build()?;
/// let mirrors = ["down", "8"].map(|answer| pool.submit(move || answer.parse::<u8>()));
/// assert_eq!(offhand::first_success(mirrors, None)?, 8);
/// # Ok::<(), offhand::BoxError>(())
/// ```
///
/// # Errors
/// If there are no calls, all of them fail, or time runs out.
pub fn first_success<T, E>(
    handles: impl IntoIterator<Item = TaskHandle<Result<T, E>>>,
    timeout: Option<Duration>,
) -> Result<T, NoSuccess<E>> {
    let mut order = finishing_order(handles, timeout);
    let mut result = Err(NoSuccess::NoCalls);
    while result.is_err()
        && let Some((_, outcome)) = order.next()
    {
        result = outcome.map_err(NoSuccess::Task).and_then(|returned| returned.map_err(NoSuccess::Failed));
    }
    // Last first, as in `join_all`.
    for handle in order.handles.iter().flatten().rev() {
        handle.cancel();
    }
    let ended = order.handles.iter_mut().filter_map(|handle| handle.take_if(|handle| handle.is_finished()));
    if result.is_ok() {
        ended.for_each(|handle| contain(|| drop(handle.join())));
    }
    result.map_err(|last| if order.left > 0 { NoSuccess::TimedOut } else { last })
}
