//! Runs the program's code during a drain, without letting it stop the drain.

use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use crate::context::Inherited;
use crate::current::CurrentTask;
use crate::sys::stall::Stall;
use crate::sys::unwind::contain;

/// How often to look for what sends no wake-up, such as a stall.
pub(super) const TICK: Duration = Duration::from_millis(200);

pub(super) fn spawn_or_run(work: impl FnOnce() + Send + 'static) {
    crate::sys::spawn_or_run("offhand-drain", work);
}

/// Runs `work` on a thread of its own, because it may need a lock that is held for good, or write
/// to a full pipe. False if `progress` stood still for `limit` before the work was done.
pub(super) fn run_with_watchdog<T: PartialEq>(
    work: impl FnOnce() + Send + 'static,
    limit: Duration,
    progress: impl Fn() -> T,
) -> bool {
    let (at_work, done) = crossbeam_channel::bounded::<()>(0);
    let inherited = Inherited::current();
    spawn_or_run(move || {
        inherited.within(|| contain(|| CurrentTask::run_as_library(work)));
        drop(at_work);
    });
    let mut stall = Stall::default();
    while let Some(left) = limit.checked_sub(stall.duration(progress())) {
        if done.recv_timeout(left.min(TICK)) != Err(RecvTimeoutError::Timeout) {
            return true;
        }
    }
    false
}
