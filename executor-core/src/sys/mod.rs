//! The operating system, tokio and the log. Nothing here knows about calls.

pub(crate) mod fork;
pub(crate) mod log;
pub(crate) mod os;
pub(crate) mod park;
pub(crate) mod runtime;
pub(crate) mod signal;
pub(crate) mod spin;
pub(crate) mod stall;
pub(crate) mod unwind;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user code runs under our locks, so poison carries no information.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn cores() -> usize {
    static CORES: once_cell::sync::Lazy<usize> =
        once_cell::sync::Lazy::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
