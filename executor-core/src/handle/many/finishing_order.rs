//! Taking calls in the order in which they end.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;

use crate::current;
use crate::error::TaskError;
use crate::handle::TaskHandle;
use crate::sys::lock;
use crate::sys::park::Deadline;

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
#[track_caller]
pub fn finishing_order<T, E>(
    handles: impl IntoIterator<Item = TaskHandle<T, E>>,
    timeout: Option<Duration>,
) -> FinishingOrder<T, E> {
    current::warn_if_async("finishing_order()", "FuturesUnordered::from_iter(handles)");
    FinishingOrder { deadline: Deadline::after(timeout), unfinished: Unfinished::new(handles) }
}

/// The iterator of [`finishing_order`]. Dropping it lets the remaining calls go on.
pub struct FinishingOrder<T, E = Infallible> {
    unfinished: Unfinished<T, E>,
    deadline: Deadline,
}

impl<T, E> FinishingOrder<T, E> {
    /// The calls that have not been yielded, with their indices.
    pub fn into_remaining(self) -> Vec<(usize, TaskHandle<T, E>)> {
        self.unfinished.into_handles()
    }
}

impl<T, E> Iterator for FinishingOrder<T, E> {
    type Item = (usize, Result<T, TaskError<E>>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut next = None;
        current::block_on(self.deadline, |waker| {
            self.unfinished.poll_next(waker).map(|finished| next = finished).is_ready()
        });
        next.map(|(index, handle)| (index, handle.join()))
    }
}

impl<T, E> fmt::Debug for FinishingOrder<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FinishingOrder").field("left", &self.unfinished.left).finish_non_exhaustive()
    }
}

/// A set of handles that gives each one back when its call has ended.
pub(super) struct Unfinished<T, E> {
    handles: Vec<Option<TaskHandle<T, E>>>,
    left: usize,
    ready: Arc<Mutex<ReadyQueue>>,
}

impl<T, E> Unfinished<T, E> {
    pub(super) fn new(handles: impl IntoIterator<Item = TaskHandle<T, E>>) -> Self {
        let ready = Arc::default();
        let watch = |(index, handle): (usize, TaskHandle<T, E>)| {
            let waker = IndexWaker::waker(index, &ready);
            if handle.poll_finished(&waker) {
                waker.wake();
            }
            Some(handle)
        };
        let handles: Vec<_> = handles.into_iter().enumerate().map(watch).collect();
        Self { left: handles.len(), handles, ready }
    }

    /// The next finished handle and its index, or `None` once all have been given back.
    pub(super) fn poll_next(&mut self, waker: &Waker) -> Poll<Option<(usize, TaskHandle<T, E>)>> {
        // Cloning and dropping a waker runs the runtime's code, so neither is done under the lock.
        let waker = waker.clone();
        let replaced = lock(&self.ready).reader.replace(waker);
        drop(replaced);
        for index in std::iter::from_fn(|| lock(&self.ready).indices.pop_front()) {
            // A remote call also wakes its handle when the broker confirms it, and must then be watched again.
            let has_ended = |handle: &mut TaskHandle<T, E>| {
                handle.is_finished() || handle.poll_finished(&IndexWaker::waker(index, &self.ready))
            };
            if let Some(handle) = self.handles[index].take_if(has_ended) {
                self.left -= 1;
                return Poll::Ready(Some((index, handle)));
            }
        }
        if self.left == 0 { Poll::Ready(None) } else { Poll::Pending }
    }

    /// The handles that have not been given back, with their indices.
    pub(super) fn into_handles(self) -> Vec<(usize, TaskHandle<T, E>)> {
        self.handles.into_iter().enumerate().filter_map(|(index, handle)| Some((index, handle?))).collect()
    }
}

#[derive(Default)]
struct ReadyQueue {
    /// A call that ends while it is first polled is listed twice.
    indices: VecDeque<usize>,
    reader: Option<Waker>,
}

/// Adds one handle's index to the ready queue, and wakes the queue's reader.
struct IndexWaker {
    index: usize,
    ready: Arc<Mutex<ReadyQueue>>,
}

impl IndexWaker {
    fn waker(index: usize, ready: &Arc<Mutex<ReadyQueue>>) -> Waker {
        Arc::new(Self { index, ready: ready.clone() }).into()
    }
}

impl Wake for IndexWaker {
    fn wake(self: Arc<Self>) {
        let mut ready = lock(&self.ready);
        ready.indices.push_back(self.index);
        let reader = ready.reader.take();
        drop(ready);
        reader.into_iter().for_each(Waker::wake);
    }
}
