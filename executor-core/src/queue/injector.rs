//! The part of a queue that callers and workers use without the executor's lock.

use crossbeam_utils::CachePadded;

use crate::sync::{Channel, Cursor, Idle, SharedFlags, Sleeper, WorkerFlags};
use crate::task::TaskRef;

/// What callers write, what workers write and what is only read lie on separate cache lines.
pub(crate) struct Injector {
    pub(super) channel: Channel<TaskRef>,
    flags: CachePadded<SharedFlags>,
    idle: CachePadded<Idle>,
}

impl Injector {
    pub(super) fn new() -> Self {
        Self { channel: Channel::new(), flags: CachePadded::default(), idle: CachePadded::default() }
    }

    pub(crate) fn flags(&self) -> &SharedFlags {
        &self.flags
    }

    pub(crate) fn idle(&self) -> &Idle {
        &self.idle
    }

    /// Queues the call if there is a permit, and sees that a worker comes for it.
    #[inline]
    pub(crate) fn try_push(&self, task: TaskRef) -> Result<(), TaskRef> {
        self.channel.try_send(task).map(|()| self.idle.notify_after_send())
    }

    pub(crate) fn has_permits(&self) -> bool {
        self.channel.has_permits()
    }

    /// The oldest entry, unless workers have to take their calls under the lock.
    #[inline]
    pub(crate) fn try_pop(&self, cursor: &mut Cursor) -> Option<TaskRef> {
        // The flag is read after the entry has been seen, so a call made after `pause()` cannot slip through.
        self.channel.try_recv(cursor, || !self.is_locked())
    }

    #[inline]
    pub(crate) fn is_locked(&self) -> bool {
        self.flags.get().has(WorkerFlags::POP_LOCKED)
    }

    /// It also counts an entry whose sender is about to write it.
    #[inline]
    pub(crate) fn has_entries(&self) -> bool {
        self.channel.len() > 0
    }

    #[inline]
    pub(crate) fn stop_searching(&self, worker: &mut Sleeper) {
        self.idle.stop_searching(worker, || self.has_entries() || self.is_locked());
    }
}
