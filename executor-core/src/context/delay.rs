//! The time before which this thread's calls must not start.

use std::cell::Cell;

use super::Inherited;
use crate::time::{Clock, Due, Timestamp};

// It counts only while `Inherited::is_delayed` is set, which a body or a failure handler does not inherit.
thread_local!(static DUE: Cell<Due> = const { Cell::new(Due::Monotonic(Timestamp(0))) });

pub(crate) fn current_delay() -> Option<Due> {
    Inherited::current().is_delayed.then(|| DUE.get())
}

/// Runs `code` with its calls delayed until `due`, or until an outer delay ends if that is later.
pub(crate) fn with_delay<R>(due: impl FnOnce(&Clock) -> Due, code: impl FnOnce() -> R) -> R {
    struct Restore(Inherited, Due);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.install();
            DUE.set(self.1);
        }
    }

    let inherited = Inherited::current();
    let clock = Clock::of(inherited.scope);
    let due = due(&clock);
    let due = current_delay().filter(|outer| clock.estimate(*outer) > clock.estimate(due)).unwrap_or(due);
    let _restore = Restore(Inherited { is_delayed: true, ..inherited }.install(), DUE.replace(due));
    code()
}
