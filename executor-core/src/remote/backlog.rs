//! The rejection policy, applied to the calls that wait to be sent to a broker.

use std::task::Waker;
use std::time::Duration;

use crate::admission::{Caller, RoomWait};
use crate::current::{self, CurrentTask};
use crate::engine::Saturation;
use crate::error::TaskErrorKind;
use crate::executor::Executor;
use crate::policy::RejectionPolicy;
use crate::sys::park::Parker;
use crate::sys::runtime;

/// The bounded set of calls that a process holds until its broker has them.
pub trait Backlog {
    /// One call's share.
    type Permit;

    /// If there is no room, `waker` fires when there may be.
    fn try_acquire(&self, waker: Option<&Waker>) -> Option<Self::Permit>;

    /// How many calls have left the backlog so far.
    fn calls_ended(&self) -> u64;
}

/// Takes room in `backlog`, and waits for it as a caller waits for a full executor.
///
/// # Errors
/// The kind as which the call has to end.
pub fn acquire<B: Backlog>(
    executor: &Executor,
    policy: &RejectionPolicy,
    backlog: &B,
    saturation: &Saturation,
) -> Result<B::Permit, TaskErrorKind> {
    let wait = || {
        policy.max_wait()?;
        let mut wait = RoomWait::begin(Caller::current(), saturation, executor.name())?;
        current::blocking(Parker::new(), |thread| {
            loop {
                if let Some(permit) = backlog.try_acquire(Some(thread.waker())) {
                    return Some(permit);
                }
                thread.park(wait.deadline(policy, || backlog.calls_ended())?);
            }
        })
    };
    backlog.try_acquire(None).or_else(wait).ok_or_else(|| kind_when_full(policy))
}

/// How a call ends that finds no room under `policy`.
pub fn kind_when_full(policy: &RejectionPolicy) -> TaskErrorKind {
    policy.refusal().into_error(&"".into()).kind()
}

/// How long a call waits for room under `policy`. `None` if the policy does not wait at all.
pub fn max_wait(policy: &RejectionPolicy) -> Option<Duration> {
    policy.max_wait()
}

/// Whether this thread runs a task, what a task has spawned, or other code that has a task's rights.
pub fn is_task() -> bool {
    CurrentTask::arrival().is_some() || runtime::is_library_thread()
}

/// Whether a task in one of `executor`'s slots may wait for this thread's calls. Any task may wait for spawned work.
pub fn is_task_of(executor: &Executor) -> bool {
    CurrentTask::frame().map_or_else(runtime::is_library_thread, |frame| frame.executor == executor.engine().id())
}

/// Whether other tasks need this thread, so that a short burst should not make it wait.
pub fn is_async_caller() -> bool {
    Caller::current() != Caller::Thread
}

/// Runs `code`, which blocks. A tokio worker or a lightweight executor's thread is replaced meanwhile.
pub fn block_in_place<R>(code: impl FnOnce() -> R) -> R {
    current::blocking(Parker::new(), |_| code())
}
