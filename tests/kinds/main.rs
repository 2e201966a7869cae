//! The kinds of executor beside the pool, and waiting for many handles.

#[path = "../support/mod.rs"]
mod support;

mod adapter;
mod alike;
mod inline;
#[cfg(feature = "tokio")]
mod lightweight;
mod many;
mod no_runtime;
mod thread_per_task;
