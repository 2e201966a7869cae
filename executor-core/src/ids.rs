//! Identifiers, by which the lower layers refer to things of the layers above.

/// Unique among the executors that are alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ExecutorId(pub(crate) u32);

/// The address of a call's cell. Whoever keeps an id also keeps the cell alive, so it is unique.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TaskId(pub(crate) usize);

/// A test scope's number, which is never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ScopeId(pub(crate) u64);
