//! A closure whose calls are stored by its caller, as in a database transaction, and must not run now.

use std::cell::Cell;

use super::Inherited;
use crate::origin::Origin;

// It counts only while `Inherited::is_captured` is set.
thread_local!(static FIRST_STRAY: Cell<Option<Origin>> = const { Cell::new(None) });

/// Whether this thread is inside the closure of [`capture_calls`].
pub fn is_captured() -> bool {
    Inherited::current().is_captured
}

/// Notes a call that was made in the closure and cannot be stored.
pub(crate) fn note_stray(origin: Origin) {
    FIRST_STRAY.set(FIRST_STRAY.get().or(Some(origin)));
}

/// Runs `calls`, during which no executor of the process accepts a call from this thread.
///
/// Also describes the first function that was refused for that reason.
pub fn capture_calls<R>(calls: impl FnOnce() -> R) -> (R, Option<String>) {
    struct Restore(Inherited, Option<Origin>);

    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.install();
            FIRST_STRAY.set(self.1);
        }
    }

    let _restore = Restore(Inherited { is_captured: true, ..Inherited::current() }.install(), FIRST_STRAY.take());
    (calls(), FIRST_STRAY.get().map(|origin| origin.to_string()))
}
