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
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn cores() -> usize {
    static CORES: once_cell::sync::Lazy<usize> =
        once_cell::sync::Lazy::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Runs `work` on a new thread, or here if none can be started.
pub(crate) fn spawn_or_run(name: &str, work: impl FnOnce() + Send + 'static) {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    drop(sender.send(work));
    let run = move || receiver.try_recv().into_iter().for_each(|work| work());
    if std::thread::Builder::new().name(name.into()).spawn(run.clone()).is_err() {
        run();
    }
}
