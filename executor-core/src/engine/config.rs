//! An executor's effective settings.

use std::time::Duration;

use super::intake::RejectionPolicy;

/// What runs an executor's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// An executor's settings, with the defaults filled in. The fields are named for the methods of
/// [`ExecutorBuilder`](crate::ExecutorBuilder), which explain them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// What runs the calls.
    pub kind: Kind,
    /// The threads that stay; for [`Kind::Lightweight`], all its threads.
    pub core_size: usize,
    /// How many calls run at once; [`Config::UNLIMITED`] if there is no limit.
    pub max_size: usize,
    /// How many calls may wait.
    pub queue_capacity: QueueCapacity,
    /// Whether the pool grows before it queues.
    pub grow_first: bool,
    /// How long a surplus thread idles before it leaves.
    pub keep_alive: Duration,
    /// Whether core threads leave too.
    pub allow_core_thread_timeout: bool,
    /// Whether core threads start before the first call.
    pub prestart: bool,
    /// What happens to a call when the executor is full.
    pub rejection_policy: RejectionPolicy,
    /// What thread names begin with.
    pub thread_name_prefix: String,
    /// The threads' stack size in bytes, if not std's.
    pub stack_size: Option<usize>,
    /// Whether queued calls still run after a shutdown has begun.
    pub wait_for_tasks_on_shutdown: bool,
    /// How long the exit drain waits for this executor.
    pub shutdown_timeout: Option<Duration>,
    /// Whether calls are timed.
    pub timing: bool,
    /// How long a task may run before it draws a warning.
    pub warn_after: Option<Duration>,
}

impl Config {
    /// The `max_size` of an executor without a limit. It is the figure that Spring reports too.
    pub const UNLIMITED: usize = i32::MAX as usize;
}
