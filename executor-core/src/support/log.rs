//! Where the library's own messages go.

use std::fmt::Arguments;

/// Writes one line to stderr.
pub fn stderr_line(message: Arguments<'_>) {
    super::os::write_stderr(&format!("offhand: {message}\n"));
}

/// Logs a warning through `tracing` if a subscriber takes it, else to stderr.
pub fn warn(message: Arguments<'_>) {
    #[cfg(feature = "tracing")]
    if traced(|| {
        let wanted = tracing::event_enabled!(target: "offhand", tracing::Level::WARN);
        tracing::warn!(target: "offhand", "{message}");
        wanted
    }) {
        return;
    }
    stderr_line(message);
}

/// Whether `emit` found a taker. A subscriber is user code, and may panic.
#[cfg(feature = "tracing")]
pub(crate) fn traced(emit: impl FnOnce() -> bool) -> bool {
    super::unwind::catch(emit).unwrap_or(false)
}
