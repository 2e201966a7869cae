//! Where the library's own messages go.

use std::cell::Cell;
use std::fmt::{self, Arguments, Display};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::unwind::catch;

static ALWAYS_TO_STDERR: AtomicBool = AtomicBool::new(false);

/// Sends every later message to stderr as well. When the process is ending, a subscriber may take
/// an event and never print it, because its writer's thread is gone or is never flushed.
pub(crate) fn always_use_stderr() {
    ALWAYS_TO_STDERR.store(true, Relaxed);
}

/// Writes one line to stderr.
pub fn stderr_line(message: Arguments<'_>) {
    super::os::write_stderr(&format!("offhand: {message}\n"));
}

/// Logs a warning through `tracing` if a subscriber takes it, else to stderr.
pub fn warn(message: Arguments<'_>) {
    emit(&message, |_message| {
        #[cfg(feature = "tracing")]
        tracing::warn!(target: "offhand", "{_message}");
    });
}

/// Has `event` pass the message to the subscriber, and writes it to stderr if no layer formats it.
///
/// Asking the subscriber is not enough: a layer that prints nothing also enables an event.
pub(crate) fn emit(message: &dyn Display, event: impl FnOnce(&dyn Display)) {
    let line = || stderr_line(format_args!("{message}"));
    let is_ending = ALWAYS_TO_STDERR.load(Relaxed);
    if is_ending {
        // This comes first, because the subscriber may wait for a lock that the exiting thread holds.
        line();
    }
    let tracked = Tracked { message, was_formatted: Cell::new(false) };
    let is_logged = catch(|| event(&tracked)).is_ok() && tracked.was_formatted.get();
    if !is_logged && !is_ending {
        line();
    }
}

struct Tracked<'a> {
    message: &'a dyn Display,
    was_formatted: Cell<bool>,
}

impl Display for Tracked<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.was_formatted.set(true);
        self.message.fmt(f)
    }
}
