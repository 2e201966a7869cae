//! Delivers SIGTERM and SIGINT, or Ctrl-C, to a listener on an ordinary thread.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::{die_of, handle_unless_handled, has_come, restart_after_fork, subscribe};
#[cfg(windows)]
pub(crate) use windows::{die_of, handle_unless_handled, has_come, restart_after_fork, subscribe};
#[cfg(not(any(unix, windows)))]
pub(crate) use without_signals::*;

#[cfg(not(any(unix, windows)))]
mod without_signals {
    pub(crate) fn subscribe(_: fn(i32)) -> std::io::Result<()> {
        Ok(())
    }

    pub(crate) use subscribe as handle_unless_handled;

    pub(crate) fn has_come() -> bool {
        false
    }

    pub(crate) fn restart_after_fork() {}

    pub(crate) fn die_of(_: i32) -> ! {
        std::process::abort()
    }
}
