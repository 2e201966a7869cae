//! The same functions for a build without the `tokio` feature, in which there is no runtime.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use super::thread_kind::ThreadKind;

pub(crate) type RuntimeId = Infallible;

pub(crate) fn current_id() -> Option<RuntimeId> {
    None
}

pub(crate) fn thread_kind() -> ThreadKind {
    ThreadKind::Plain
}

pub(crate) fn block_in_place<R>(code: impl FnOnce() -> R) -> R {
    code()
}

pub(crate) fn run_blocking_body(_helper: Option<&str>, code: impl FnOnce() + Send) {
    code();
}

pub(crate) fn is_library_thread() -> bool {
    false
}

pub(crate) fn start() -> io::Result<()> {
    Ok(())
}

pub(crate) fn within<R>(code: impl FnOnce() -> R) -> R {
    code()
}

pub(crate) fn shut_down(_timeout: Duration) {}
