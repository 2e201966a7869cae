//! The types of the settings that std has no type for.

use std::time::Duration;

/// What runs an executor's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Kind {
    /// Worker threads that share a queue.
    Pool,
    /// A new thread for each call.
    ThreadPerTask,
    /// The caller's own thread.
    Inline,
    /// A foreign executor.
    Adapter,
    /// A few threads that take turns at many `async` calls.
    Lightweight,
}

/// How many calls may wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum QueueCapacity {
    /// At most this many. Zero means direct hand-off.
    Bounded(usize),
    /// Any number.
    Unbounded,
}

impl QueueCapacity {
    /// The bound, if there is one.
    pub fn limit(self) -> Option<usize> {
        match self {
            Self::Bounded(limit) => Some(limit),
            Self::Unbounded => None,
        }
    }
}

/// No more than `calls` attempts start in any window of `period`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct RateLimit {
    /// How many attempts may start.
    pub calls: u32,
    /// The length of the window.
    pub period: Duration,
}
