//! Admission and wake-up: all that callers and workers agree on without the executor's lock.
//!
//! The lock guards the truth. Three parts let the usual call and the usual worker skip it.
//!
//! # [`Channel`]: no call is admitted unseen
//! A caller that finds a permit may queue its call. Permits are granted under the lock, never more
//! than there is room for, and whoever takes room away (shutdown, pause, resize, a worker that
//! retires) first revokes the rest, under the lock. Taking and revoking are read-modify-writes of
//! one word, so one comes first: either the caller finds no permit and asks under the lock, or the
//! revoker counts its call as admitted. No worker leaves while an admitted call waits, even one
//! that its caller has yet to write.
//!
//! # [`Wakeups`]: no queued call is slept on
//! A worker is *working*, *searching* (about to look at the queue) or *sleeping*.
//! - A caller queues its call, fences, and wakes a sleeper if nobody is searching.
//! - A worker that goes to sleep says so, fences, and looks at the queue again.
//! - A searcher that finds a call stops searching, fences, and, if calls remain and nobody else is
//!   searching, wakes a successor, before it runs a body that may block.
//!
//! Of two fences one comes first. So either the caller sees the worker's new state, and wakes
//! somebody itself, or the worker sees the call. The waker counts its sleeper as searching at once,
//! so a burst pays for one wake-up at a time. The newest sleeper wakes first, which lets surplus
//! workers reach their keep-alive.
//!
//! # [`Alerts`]: no worker misses a request
//! Between two calls a worker updates its tally, fences, and reads the alerts. Whoever needs the
//! workers' attention raises an alert, fences, and reads the tallies. Again one sees the other.

mod channel;
#[cfg(all(test, offhand_loom))]
mod models;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

pub(crate) use channel::{Channel, Cursor, Pointer};
use sync::{AtomicU8, AtomicU64, fence};

/// What the models replace.
mod sync {
    #[cfg(not(all(test, offhand_loom)))]
    pub(super) use std::sync::{Mutex, MutexGuard, atomic::*};

    #[cfg(all(test, offhand_loom))]
    pub(super) use loom::sync::{Mutex, MutexGuard, atomic::*};
}

/// How many workers search (low half) and sleep (high half).
#[derive(Default)]
pub(crate) struct Wakeups(AtomicU64);

const SEARCHER: u64 = 1;
const SLEEPER: u64 = 1 << 32;

/// What a worker that is not sleeping knows about itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Awake {
    Working,
    Searching,
}

/// The sleeping workers, oldest first. It lives under the lock.
pub(crate) struct Sleepers<T>(Vec<T>);

impl<T> Default for Sleepers<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Wakeups {
    #[inline]
    fn only_sleepers_are_free(&self) -> bool {
        let word = self.0.load(SeqCst);
        word.is_multiple_of(SLEEPER) && word != 0
    }

    /// After queueing a call: whether to take the lock and `wake_one`.
    #[inline]
    pub(crate) fn call_queued(&self) -> bool {
        // Sending and this load are both `SeqCst`, which orders them as a fence would, at no cost.
        // Loom does not model that.
        if cfg!(offhand_loom) {
            fence(SeqCst); // the caller's
        }
        self.only_sleepers_are_free()
    }

    /// For a worker that has found nothing to do, and will keep looking for a moment.
    #[inline]
    pub(crate) fn search(&self, worker: &mut Awake) {
        if std::mem::replace(worker, Awake::Searching) == Awake::Working {
            self.0.fetch_add(SEARCHER, Relaxed);
        }
    }

    /// When a worker has found a call, or leaves: whether to take the lock and `wake_one`.
    #[inline]
    pub(crate) fn stop_searching(&self, worker: &mut Awake, has_calls: impl FnOnce() -> bool) -> bool {
        if std::mem::replace(worker, Awake::Working) == Awake::Working {
            return false;
        }
        self.0.fetch_sub(SEARCHER, Relaxed);
        fence(SeqCst); // the searcher's
        self.only_sleepers_are_free() && has_calls()
    }

    /// Whether the worker may now park. Either way it goes on as a searcher afterwards.
    pub(crate) fn try_sleep<T>(
        &self,
        sleepers: &mut Sleepers<T>,
        (sleeper, worker): (T, &mut Awake),
        has_calls: impl FnOnce() -> bool,
    ) -> bool {
        let was_searching = std::mem::replace(worker, Awake::Searching) == Awake::Searching;
        sleepers.0.push(sleeper);
        self.0.fetch_add(if was_searching { SLEEPER - SEARCHER } else { SLEEPER }, Relaxed);
        fence(SeqCst); // the sleeper's
        let must_stay_awake = has_calls(); // the sleeper's second look
        if must_stay_awake {
            self.wake_newest(sleepers);
        }
        !must_stay_awake
    }

    /// The sleeper to unpark, unless somebody is searching already.
    pub(crate) fn wake_one<T>(&self, sleepers: &mut Sleepers<T>) -> Option<T> {
        self.only_sleepers_are_free().then(|| self.wake_newest(sleepers))?
    }

    pub(crate) fn wake_newest<T>(&self, sleepers: &mut Sleepers<T>) -> Option<T> {
        self.wake_where(sleepers, |_| true)
    }

    /// For a sleeper whose time ran out, `None` means that an unpark is on its way.
    pub(crate) fn wake_where<T>(&self, sleepers: &mut Sleepers<T>, is_meant: impl Fn(&T) -> bool) -> Option<T> {
        let sleeper = sleepers.0.remove(sleepers.0.iter().rposition(is_meant)?);
        self.0.fetch_sub(SLEEPER - SEARCHER, Relaxed);
        Some(sleeper)
    }
}

/// Why workers must take the lock between two calls.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Alert(u8);

impl Alert {
    pub(crate) const NONE: Self = Self(0);
    /// Paused or stopped: no call may begin.
    pub(crate) const HALTED: Self = Self(1);
    /// Older calls than the channel's wait under the lock.
    pub(crate) const FRONT: Self = Self(1 << 1);
    /// There are more workers than allowed.
    pub(crate) const SURPLUS: Self = Self(1 << 2);
    /// Somebody waits for room.
    pub(crate) const ROOM_WANTED: Self = Self(1 << 3);
    pub(crate) const CHANNEL_OFF_LIMITS: Self = Self(Self::HALTED.0 | Self::FRONT.0 | Self::SURPLUS.0);

    #[must_use]
    pub(crate) fn with(self, other: Self, applies: bool) -> Self {
        if applies { Self(self.0 | other.0) } else { self }
    }

    #[inline]
    pub(crate) fn has(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }
}

/// Written only under the lock.
#[derive(Default)]
pub(crate) struct Alerts(AtomicU8);

impl Alerts {
    #[inline]
    pub(crate) fn get(&self) -> Alert {
        Alert(self.0.load(Acquire))
    }

    pub(crate) fn set(&self, alert: Alert) {
        if self.get() != alert {
            self.0.store(alert.0, Release);
        }
    }

    /// Call this before reading the workers' tallies.
    pub(crate) fn raise(&self, alert: Alert) {
        self.set(self.get().with(alert, true));
        fence(SeqCst); // the alerter's
    }

    /// For a worker that has just updated its tally.
    #[inline]
    pub(crate) fn call_finished(&self) -> Alert {
        fence(SeqCst); // the finisher's
        self.get()
    }
}
