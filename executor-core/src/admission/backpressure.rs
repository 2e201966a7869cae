//! How long each kind of caller may wait for room. Executors and brokers share these rules.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::current::{CurrentTask, ThreadUse};
use crate::engine::Saturation;
use crate::policy::RejectionPolicy;
use crate::sys::park::Deadline;
use crate::sys::runtime::{self, ThreadKind};
use crate::sys::stall::Stall;

/// Each of these callers takes a thread. tokio has 512 by default, and needs some for its own work.
const MAX_REPLACED_CALLERS: usize = 256;
/// The calls that fill the queue may be waiting for the very thread that is blocked.
const STALL_LIMIT: Duration = Duration::from_secs(5);

static REPLACED_CALLERS: AtomicUsize = AtomicUsize::new(0);

/// What it costs others when this caller waits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    /// It costs them nothing.
    Thread,
    /// Another thread takes over the caller's other tasks.
    Replaceable,
    /// The caller's other tasks stand still.
    Irreplaceable,
}

impl Caller {
    pub(crate) fn current() -> Self {
        match (runtime::thread_kind(), CurrentTask::thread_use()) {
            (ThreadKind::Local, _) | (_, ThreadUse::Library) => Self::Irreplaceable,
            (ThreadKind::Worker, _) | (_, ThreadUse::Shared(_)) => Self::Replaceable,
            (ThreadKind::Plain, ThreadUse::Exclusive) => Self::Thread,
        }
    }
}

/// One caller's wait for room.
pub(crate) struct RoomWait<'a> {
    caller: Caller,
    began: Instant,
    saturation: &'a Saturation,
    stall: Stall<u64>,
}

impl<'a> RoomWait<'a> {
    /// `None` if too many callers wait already, so that this one has to be rejected.
    pub(crate) fn begin(caller: Caller, saturation: &'a Saturation, executor: &str) -> Option<Self> {
        if caller != Caller::Thread {
            saturation.warn_once(executor);
        }
        if caller == Caller::Replaceable {
            let add = |callers| (callers < MAX_REPLACED_CALLERS).then_some(callers + 1);
            REPLACED_CALLERS.fetch_update(Relaxed, Relaxed, add).ok()?;
        }
        Some(Self { caller, began: Instant::now(), saturation, stall: Stall::default() })
    }

    /// Until when the caller may park before it asks again. `None` if it has to stop waiting.
    pub(crate) fn deadline(&mut self, policy: &RejectionPolicy, calls_ended: impl FnOnce() -> u64) -> Option<Deadline> {
        let deadline = if *policy == RejectionPolicy::Block && self.caller == Caller::Irreplaceable {
            let calls_ended = calls_ended();
            let stalled = self.stall.duration(calls_ended);
            if stalled >= STALL_LIMIT {
                self.saturation.note_stall(calls_ended);
            }
            let left = STALL_LIMIT.checked_sub(stalled).filter(|_| !self.saturation.is_stalled(calls_ended))?;
            Deadline::after(left)
        } else {
            self.began.checked_add(policy.max_wait()?).map_or(Deadline::Never, Deadline::At)
        };
        (!deadline.has_passed()).then_some(deadline)
    }
}

impl Drop for RoomWait<'_> {
    fn drop(&mut self) {
        if self.caller == Caller::Replaceable {
            REPLACED_CALLERS.fetch_sub(1, Relaxed);
        }
    }
}
