//! Timers that work on any async runtime.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Instant;

use crate::support::lock;
use crate::support::park::Deadline;

/// Completes once `deadline` has passed.
pub(crate) fn sleep_until(deadline: Deadline) -> impl Future<Output = ()> {
    let mut timer = None;
    std::future::poll_fn(move |cx| {
        let Deadline::At(instant) = deadline else { return Poll::Pending };
        if !deadline.has_passed() {
            lock(&timer.get_or_insert_with(|| Timer::start(instant)).waker).replace(cx.waker().clone());
        }
        // The timer may have fired before the waker was stored, so the clock is read again.
        if deadline.has_passed() { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// A thread that wakes a future at one instant. Dropping the timer ends the thread.
struct Timer {
    waker: Arc<Mutex<Option<Waker>>>,
    _keep_running: mpsc::Sender<()>,
}

impl Timer {
    fn start(instant: Instant) -> Self {
        let (keep_running, dropped) = mpsc::channel();
        let timer = Self { waker: Arc::default(), _keep_running: keep_running };
        let waker = timer.waker.clone();
        std::thread::spawn(move || {
            let left = instant.saturating_duration_since(Instant::now());
            if dropped.recv_timeout(left) == Err(RecvTimeoutError::Timeout) {
                let waker = lock(&waker).take();
                waker.into_iter().for_each(Waker::wake);
            }
        });
        timer
    }
}
