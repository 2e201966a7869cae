//! What an executor remembers of the times that it was full.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::sys::log;

/// An executor has one, and so has a broker's backlog.
#[derive(Default)]
pub struct Saturation {
    has_warned: AtomicBool,
    /// One more than the count of ended calls at which a caller last gave up, or zero.
    stalled_at: AtomicU64,
}

impl Saturation {
    pub(crate) fn warn_once(&self, executor: &str) {
        if !self.has_warned.swap(true, Relaxed) {
            log::warn(format_args!(
                "executor `{executor}` is full, and async callers have to wait for room; give it more threads, pace \
                 the calls with `ready().await`, or shed load with the `Abort` policy"
            ));
        }
    }

    pub(crate) fn note_stall(&self, calls_ended: u64) {
        self.stalled_at.store(calls_ended + 1, Relaxed);
    }

    /// Whether a caller has given up, and no call has ended since.
    pub(crate) fn is_stalled(&self, calls_ended: u64) -> bool {
        self.stalled_at.load(Relaxed) == calls_ended + 1
    }
}
