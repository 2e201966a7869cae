//! Waits that fail the test instead of hanging it.

use std::fmt::Debug;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

/// How long any wait lasts before the test fails. Generous, as the machine may be loaded.
pub const GIVE_UP: Duration = Duration::from_secs(30);

/// Whether `condition` came true within `limit`.
pub(super) fn comes_true(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > limit {
            return false;
        }
        thread::sleep((started.elapsed() / 4).clamp(Duration::from_micros(50), Duration::from_millis(10)));
    }
    true
}

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(GIVE_UP, condition), "gave up waiting until {what}");
}

/// Waits until `read` gives `expected`, and shows the last value if it never does.
#[track_caller]
pub fn eventually_eq<T: PartialEq + Debug>(mut read: impl FnMut() -> T, expected: T) {
    if !comes_true(GIVE_UP, || read() == expected) {
        panic!("gave up waiting for {expected:?}; it is {:?}", read());
    }
}

/// A closure that runs on a thread of its own, which has the name of the thread that started it.
pub struct Background<R>(JoinHandle<R>);

/// Starts something that is expected to block for a while.
pub fn background<R: Send + 'static>(body: impl FnOnce() -> R + Send + 'static) -> Background<R> {
    Background(thread::Builder::new().name(super::thread_name()).spawn(body).unwrap())
}

impl<R> Background<R> {
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// The closure's result, or its panic.
    #[track_caller]
    pub fn join(self) -> R {
        eventually("the thread ends", || self.is_finished());
        self.0.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

/// Runs `body`, and fails if it has not returned after [`GIVE_UP`].
#[track_caller]
pub fn watchdog<R: Send + 'static>(body: impl FnOnce() -> R + Send + 'static) -> R {
    background(body).join()
}

/// Drives a future on this thread, with no runtime. It polls only when woken, so a lost wake-up fails.
#[track_caller]
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future.into_future());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let parked = Instant::now();
        thread::park_timeout(GIVE_UP);
        assert!(parked.elapsed() < GIVE_UP, "gave up waiting for the future to be woken");
    }
}
