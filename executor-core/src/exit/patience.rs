//! Waiting only for as long as something moves.

use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use crate::context::Inherited;
use crate::engine::as_drainer;
use crate::sys::park::Deadline;
use crate::sys::unwind::contain;

/// How often to look for what sends no wake-up: a stall, or a task that is stuck in `exit`.
pub(super) const TICK: Duration = Duration::from_millis(200);

/// Notices when a reading has stood still for too long.
pub(super) struct Stall<T> {
    limit: Duration,
    last: Option<(T, Deadline)>,
}

impl<T: PartialEq> Stall<T> {
    pub(super) fn after(limit: Duration) -> Self {
        Self { limit, last: None }
    }

    pub(super) fn has_come(&mut self, reading: T) -> bool {
        self.last.take_if(|(last, _)| *last != reading);
        self.last.get_or_insert_with(|| (reading, Deadline::after(self.limit))).1.has_passed()
    }
}

/// Does `work` on a thread of its own, as it may run the program's code, which may need a lock
/// that is held for good. False if `progress` stood still for `limit` before it was done.
pub(super) fn run_errand<T: PartialEq>(
    work: impl FnOnce() + Clone + Send + 'static,
    limit: Duration,
    progress: impl Fn() -> T,
) -> bool {
    let (at_work, done) = crossbeam_channel::bounded::<()>(0);
    let inherited = Inherited::current();
    let errand = move || {
        contain(|| inherited.within(|| as_drainer(work)));
        drop(at_work);
    };
    match std::thread::Builder::new().name("offhand-drain".into()).spawn(errand.clone()) {
        Ok(_) => {
            drop(errand);
            let mut stall = Stall::after(limit);
            while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if stall.has_come(progress()) {
                    return false;
                }
            }
        }
        Err(_) => errand(),
    }
    true
}
