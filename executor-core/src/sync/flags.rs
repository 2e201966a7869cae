//! What workers look at between two calls.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

use super::shim::{AtomicU8, fence};

/// The reasons for which a worker has to take the executor's lock.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct WorkerFlags(u8);

impl WorkerFlags {
    pub(crate) const NONE: Self = Self(0);
    /// The next call must be taken under the lock, and not straight from the channel.
    pub(crate) const POP_LOCKED: Self = Self(1);
    /// Somebody waits for room, and has to be woken when a call ends.
    pub(crate) const ROOM_WANTED: Self = Self(1 << 1);

    #[must_use]
    pub(crate) fn with(self, flag: Self, applies: bool) -> Self {
        if applies { Self(self.0 | flag.0) } else { self }
    }

    #[inline]
    pub(crate) fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

/// It is written only under the executor's lock.
#[derive(Default)]
pub(crate) struct SharedFlags(AtomicU8);

impl SharedFlags {
    #[inline]
    pub(crate) fn get(&self) -> WorkerFlags {
        WorkerFlags(self.0.load(Acquire))
    }

    /// Call this before reading the workers' stats.
    pub(crate) fn set(&self, flags: WorkerFlags) {
        if self.get() != flags {
            self.0.store(flags.0, Release);
            fence(SeqCst); // The setter's fence.
        }
    }

    pub(crate) fn raise(&self, flag: WorkerFlags) {
        self.set(self.get().with(flag, true));
    }

    /// For a worker that has just updated its stats.
    #[inline]
    pub(crate) fn get_after_call(&self) -> WorkerFlags {
        fence(SeqCst); // The finisher's fence.
        self.get()
    }
}
