//! What an executor shows of itself.

use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::run::Progress;
use super::{Engine, Kind};
use crate::origin::Origin;

/// An executor's gauges, and its counts, which never fall.
///
/// Each call that has ended is in exactly one of `completed`, `ran_on_caller`, `rejected`,
/// `discarded` and `cancelled`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The executor's own threads, without stand-ins.
    pub pool_size: usize,
    /// The highest `pool_size` so far.
    pub largest_pool_size: usize,
    /// The places in which a call runs.
    pub active: usize,
    /// The calls that wait.
    pub queued: usize,
    /// How many more calls may wait; `None` for an unbounded queue.
    pub remaining_capacity: Option<usize>,
    /// The calls that the executor ran to their end, failed ones included.
    pub completed: u64,
    /// The calls that ran, here or on their caller, and panicked or returned `Err`.
    pub failed: u64,
    /// The calls refused because the executor was full, shut down or without a thread.
    pub rejected: u64,
    /// The calls dropped by a discard policy, or from the queue by a shutdown.
    pub discarded: u64,
    /// The calls cancelled before they began.
    pub cancelled: u64,
    /// The calls that ran on their caller because the executor was full.
    pub ran_on_caller: u64,
    /// The threads that failed to start.
    pub spawn_failures: u64,
}

/// A call whose body is running.
#[derive(Clone)]
pub struct RunningTask {
    origin: Origin,
    began: Option<Instant>,
}

impl RunningTask {
    /// The path of the annotated function, or of the function that wrote the closure.
    pub fn function(&self) -> &'static str {
        self.origin.function()
    }

    /// Where the annotated function stands, or where `execute` or `submit` was called.
    pub fn location(&self) -> &'static Location<'static> {
        self.origin.location
    }

    pub(crate) fn place_in_source(&self) -> String {
        self.origin.to_string()
    }

    /// The time since it began, on an executor with [timing](crate::ExecutorBuilder::timing).
    pub fn age(&self) -> Option<Duration> {
        self.began.map(|began| began.elapsed())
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

/// The counts that the usual call never touches.
#[derive(Default)]
pub(super) struct Outcomes {
    pub(super) failed: AtomicU64,
    pub(super) rejected: AtomicU64,
    pub(super) discarded: AtomicU64,
    pub(super) cancelled: AtomicU64,
    pub(super) ran_on_caller: AtomicU64,
    pub(super) spawn_failures: AtomicU64,
}

impl Outcomes {
    pub(super) fn count_spawn_failure(&self) {
        self.spawn_failures.fetch_add(1, Relaxed);
    }
}

impl Engine {
    pub(crate) fn stats(&self) -> Stats {
        let outcomes = &self.outcomes;
        let mut stats = self.peek(|state| {
            let load = state.load();
            // A call beyond the capacity that has a free worker is that worker's, not the queue's.
            let handed_off = load.waiting.saturating_sub(state.queue_limit()).min(load.free);
            let queued = load.waiting - handed_off;
            let (pool_size, largest) = match self.kind() {
                Kind::Pool => (state.workers.len(), state.largest_pool_size),
                Kind::ThreadPerTask => (load.occupied + handed_off, state.largest_pool_size),
                Kind::Inline | Kind::Adapter | Kind::Lightweight => (0, 0),
            };
            Stats {
                pool_size,
                largest_pool_size: largest.max(pool_size),
                active: load.occupied + handed_off,
                queued,
                remaining_capacity: state.config.queue_capacity.limit().map(|limit| limit.saturating_sub(queued)),
                completed: load.completed,
                failed: outcomes.failed.load(Relaxed),
                rejected: outcomes.rejected.load(Relaxed),
                discarded: outcomes.discarded.load(Relaxed),
                cancelled: outcomes.cancelled.load(Relaxed),
                ran_on_caller: outcomes.ran_on_caller.load(Relaxed),
                spawn_failures: outcomes.spawn_failures.load(Relaxed),
            }
        });
        if let Some(carriers) = self.carriers().map(|carriers| carriers.stats()) {
            (stats.pool_size, stats.largest_pool_size) = (carriers.pool_size, carriers.largest_pool_size);
            stats.spawn_failures += carriers.spawn_failures;
        }
        stats
    }

    pub(crate) fn running_tasks(&self) -> Vec<RunningTask> {
        self.peek(|state| {
            let workers = state.workers.iter().filter_map(|worker| worker.tally.running());
            let guests = state.guests.iter().filter(|(_, guest)| guest.progress == Progress::Running);
            let guests = guests.map(|(_, guest)| (guest.origin, guest.began));
            workers.chain(guests).map(|(origin, began)| RunningTask { origin, began }).collect()
        })
    }

    /// The work under way that is no running task, such as calls on their way to a broker.
    pub(crate) fn holds(&self) -> usize {
        self.peek(|state| state.holds)
    }

    /// How many calls it would start now if it were idle.
    pub(crate) fn open_places(&self) -> usize {
        self.peek(|state| if state.paused || state.is_closed() { 0 } else { state.config.max_size })
    }
}
