//! What it costs others when a thread blocks.

/// What else stands still while the current thread blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "tokio"), allow(dead_code, reason = "every thread is plain without tokio"))]
pub(crate) enum ThreadKind {
    /// Nothing does. That includes `spawn_blocking` threads, and `main` on a multi-thread runtime.
    Plain,
    /// A worker of a multi-thread runtime, which can pass its other tasks to another thread first.
    Worker,
    /// A current-thread runtime or a `LocalSet`, whose other tasks cannot move.
    Local,
}
