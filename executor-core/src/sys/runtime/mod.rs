//! tokio: the library's own runtime, which every body sees, and the runtimes of its callers.

#[cfg(feature = "tokio")]
mod caller;
#[cfg(feature = "tokio")]
mod library;
mod thread_kind;
#[cfg(not(feature = "tokio"))]
mod without_tokio;

pub(crate) use thread_kind::ThreadKind;
#[cfg(not(feature = "tokio"))]
pub(crate) use without_tokio::*;
#[cfg(feature = "tokio")]
pub(crate) use {
    caller::{RuntimeId, block_in_place, current_id, run_blocking_body, thread_kind},
    library::{is_library_thread, shut_down, start, within},
};
