//! The library's own tokio runtime, which every body sees, and its callers' runtimes.

#[cfg(feature = "tokio")]
mod caller;
#[cfg(feature = "tokio")]
mod own;

#[cfg(not(feature = "tokio"))]
pub(crate) use without_tokio::{borrow_thread, is_tokio_thread, within};
#[cfg(feature = "tokio")]
pub(crate) use {
    caller::{borrow_thread, is_tokio_thread},
    own::within,
};

#[cfg(not(feature = "tokio"))]
mod without_tokio {
    pub(crate) fn within<R>(code: impl FnOnce() -> R) -> R {
        code()
    }

    pub(crate) fn is_tokio_thread() -> bool {
        false
    }

    pub(crate) fn borrow_thread(_helper: Option<&str>, code: impl FnOnce() + Send) {
        code();
    }
}
