//! The time before which this thread's calls must not start.

use std::cell::Cell;

use super::Inherited;
use crate::time::{Clock, Due, Timestamp};

/// When the calls are due, and when that was asked for.
type Delay = (Due, Timestamp);

// It counts only while `Inherited::is_delayed` is set, which a body or a failure handler does not inherit.
thread_local!(static DELAY: Cell<Delay> = const { Cell::new((Due::Monotonic(Timestamp(0)), Timestamp(0))) });

pub(crate) fn current_delay() -> Option<Due> {
    current_delay_and_start().map(|(due, _)| due)
}

pub(crate) fn current_delay_and_start() -> Option<Delay> {
    Inherited::current().is_delayed.then(|| DELAY.get())
}

/// Runs `code` with its calls delayed until `due`, or until an outer delay ends if that is later. `due` is given the time now.
pub(crate) fn with_delay<R>(due: impl FnOnce(Timestamp) -> Due, code: impl FnOnce() -> R) -> R {
    struct Restore(Inherited, Delay);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.install();
            DELAY.set(self.1);
        }
    }

    let inherited = Inherited::current();
    let clock = Clock::of(inherited.scope);
    let now = clock.now();
    let due = due(now);
    let outer = current_delay_and_start().filter(|(outer, _)| clock.estimate(*outer) > clock.estimate(due));
    let delay = outer.unwrap_or((due, now));
    let _restore = Restore(Inherited { is_delayed: true, ..inherited }.install(), DELAY.replace(delay));
    code()
}
