//! One executor's gauges, counts and running calls.

use std::fmt;
use std::panic::Location;
use std::time::{Duration, Instant};

use crate::engine::{Engine, Progress};
use crate::origin::Origin;
use crate::task::Hold;

/// An executor's gauges, and its counts, which never fall.
///
/// Each call that has ended is in exactly one of `completed`, `ran_on_caller`, `rejected`,
/// `discarded` and `cancelled`. A call that began on its caller and was retried is in two.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// The executor's own threads, without stand-ins.
    pub pool_size: usize,
    /// The highest `pool_size` so far.
    pub largest_pool_size: usize,
    /// The number of calls that are running now.
    pub active: usize,
    /// The number of calls that wait in the queue.
    pub queued: usize,
    /// The number of delayed calls that are not queued yet.
    pub delayed: usize,
    /// The number of calls in the pause before a retry.
    pub awaiting_retry: usize,
    /// The number of calls that wait for an earlier call with their key.
    pub awaiting_key: usize,
    /// How many more calls may wait; `None` for an unbounded queue.
    pub remaining_capacity: Option<usize>,
    /// The calls that began on the executor and have ended, also those that failed or were aborted.
    pub completed: u64,
    /// The calls that ran, here or on their caller, and panicked or returned `Err`.
    pub failed: u64,
    /// The attempts that were not their call's first.
    pub retried: u64,
    /// The calls refused because the executor was full, shut down or without a thread.
    pub rejected: u64,
    /// The calls dropped by a discard policy, or from the queue by a shutdown.
    pub discarded: u64,
    /// The calls cancelled while they waited.
    pub cancelled: u64,
    /// The calls that ran on their caller because the executor was full.
    pub ran_on_caller: u64,
    /// The threads that failed to start.
    pub spawn_failures: u64,
}

impl Stats {
    /// Describes each kind of held call that there is.
    pub(crate) fn held(&self) -> impl Iterator<Item = String> {
        let kinds = [
            (self.delayed, "delayed"),
            (self.awaiting_retry, "awaiting a retry"),
            (self.awaiting_key, "awaiting a key"),
        ];
        kinds.into_iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{count} {kind}"))
    }

    pub(crate) fn of(engine: &Engine) -> Self {
        engine.read(|state| {
            let (load, threads) = (state.load(), engine.backend().thread_stats(state));
            let (outcomes, (active, queued)) = (engine.outcomes().counts(), state.active_and_queued(load));
            Self {
                pool_size: threads.threads,
                largest_pool_size: threads.largest.max(threads.threads),
                active,
                queued,
                remaining_capacity: state.remaining_capacity(load),
                delayed: state.deferred().count(Hold::Delay).all,
                awaiting_retry: state.deferred().count(Hold::Retry).all,
                awaiting_key: state.deferred().count(Hold::Key).all,
                retried: outcomes.retried,
                completed: state.completed_calls(load) + outcomes.given_up,
                failed: outcomes.failed,
                rejected: outcomes.rejected,
                discarded: outcomes.discarded,
                cancelled: outcomes.cancelled,
                ran_on_caller: outcomes.ran_on_caller,
                spawn_failures: threads.spawn_failures,
            }
        })
    }
}

/// A call whose body is running.
#[derive(Clone)]
pub struct RunningTask {
    origin: Origin,
    began: Option<Instant>,
}

impl RunningTask {
    pub(super) fn all_of(engine: &Engine) -> Vec<Self> {
        engine.read(|state| {
            let running = state.slots().running_calls().filter(|call| call.progress == Progress::Running);
            running.map(|call| Self { origin: call.origin, began: call.began }).collect()
        })
    }

    /// The path of the annotated function, or of the function that wrote the closure.
    pub fn function(&self) -> &'static str {
        self.origin.function()
    }

    /// Where the annotated function stands, or where `execute` or `submit` was called.
    pub fn location(&self) -> &'static Location<'static> {
        self.origin.location
    }

    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    /// The time since it began, on an executor with [timing](crate::ExecutorBuilder::timing).
    pub fn age(&self) -> Option<Duration> {
        self.began.map(|began| began.elapsed())
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for RunningTask {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;

        let mut task = serializer.serialize_struct("RunningTask", 4)?;
        task.serialize_field("function", self.function())?;
        task.serialize_field("file", self.location().file())?;
        task.serialize_field("line", &self.location().line())?;
        task.serialize_field("age", &self.age())?;
        task.end()
    }
}

impl fmt::Display for RunningTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin.fmt(f)?;
        self.age().map_or(Ok(()), |age| write!(f, " for {age:.1?}"))
    }
}

impl fmt::Debug for RunningTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
