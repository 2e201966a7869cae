//! What a kind of executor has to provide. The `backend` module has the implementations.

use std::sync::Arc;
use std::time::Instant;

use super::Engine;
use super::slots::CallFrame;
use super::state::{NotAdmitted, Request, State};
use crate::ids::TaskId;
use crate::sys::os::OsThread;
use crate::sys::park::Deadline;
use crate::task::{Claim, TaskRef};

/// Finds threads for an executor's calls.
pub(crate) trait Backend: Send + Sync {
    /// Asks [`State::admit`], and starts or queues the call. `Ok` has the call that was evicted for it.
    fn offer(&self, engine: &Arc<Engine>, claim: Claim, request: Request) -> Result<Option<Claim>, NotAdmitted>;

    /// Finds threads for calls that wait although there is a slot for them.
    fn dispatch(&self, engine: &Arc<Engine>);

    /// Takes `task` from the queue, and starts it without a slot of its own.
    fn start_stand_in(&self, engine: &Arc<Engine>, task: &TaskRef, loan: Loan) -> StandIn;

    fn thread_stats(&self, state: &State) -> ThreadStats;

    /// The executor's last call has ended, so idle threads should leave.
    fn terminate(&self);

    /// Whether a call could start a worker, and so needs no room in the queue.
    fn can_add_worker(&self, _state: &State) -> bool {
        false
    }

    /// Starts the core threads, if the settings ask for that.
    fn prestart(&self, _engine: &Arc<Engine>) {}

    /// `Some` if `async` bodies take turns on the backend's threads.
    fn shared_threads(&self) -> Option<&dyn SharedThreads> {
        None
    }
}

/// Threads that poll many bodies. One that blocks is replaced meanwhile, as in the JDK's `ForkJoinPool`.
pub(crate) trait SharedThreads {
    fn begin_blocking(&self);

    fn end_blocking(&self);

    /// Called by a thread that has been blocked `since` then, in case its replacement did not start.
    /// Returns when to call it again.
    fn ensure_replacement(&self, since: Instant) -> Deadline;

    fn os_threads(&self) -> Vec<OsThread>;
}

pub(crate) struct ThreadStats {
    pub(crate) threads: usize,
    pub(crate) largest: usize,
    pub(crate) spawn_failures: u64,
}

/// What came of an attempt to start a call on a stand-in.
pub(crate) enum StandIn {
    Started,
    NotQueued,
    Paused,
    NoThread(String),
}

/// Whoever lets a stand-in run: usually a task, which lends its slot while it waits.
pub(crate) trait Lender: Send + Sync {
    /// The stand-in has finished `call`. This comes before the handle shows the result.
    fn take_back(&self, call: TaskId);

    /// The result is out, so the next call may have its turn.
    fn lend_next(self: Arc<Self>);
}

pub(crate) struct Loan {
    pub(crate) lender: Arc<dyn Lender>,
    /// The frame in which the stand-in's call runs.
    pub(crate) frame: CallFrame,
}
