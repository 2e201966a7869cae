//! Puts workers to sleep, and wakes them. The parent module has the protocol.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::shim::{AtomicU64, Mutex, Parker, Unparker, fence, lock, park_until};
use crate::sys::park::Deadline;

const SEARCHER: u64 = 1;
const SLEEPER: u64 = 1 << 32;

#[derive(Default)]
pub(crate) struct Idle {
    /// The low half counts the workers that search, and the high half those that sleep.
    counts: AtomicU64,
    /// The oldest sleeper comes first.
    sleepers: Mutex<Vec<Unparker>>,
}

/// One worker's side of the protocol.
pub(crate) struct Sleeper {
    parker: Parker,
    is_searching: bool,
}

impl Sleeper {
    pub(crate) fn new() -> Self {
        Self { parker: Parker::new(), is_searching: false }
    }
}

impl Idle {
    #[inline]
    fn only_sleepers_are_free(&self) -> bool {
        let counts = self.counts.load(SeqCst);
        counts.is_multiple_of(SLEEPER) && counts != 0
    }

    /// As [`notify_one`](Self::notify_one), straight after a send to the channel.
    #[inline]
    pub(crate) fn notify_after_send(&self) {
        // Sending and the load below are both `SeqCst`, which orders them as a fence would, at no
        // cost. Loom does not model that.
        if cfg!(offhand_loom) {
            fence(SeqCst); // The sender's fence.
        }
        if self.only_sleepers_are_free() {
            self.wake_newest();
        }
    }

    /// Wakes a sleeper for a queued call, unless somebody is searching already.
    pub(crate) fn notify_one(&self) {
        fence(SeqCst); // The notifier's fence.
        if self.only_sleepers_are_free() {
            self.wake_newest();
        }
    }

    pub(crate) fn notify_all(&self) {
        let mut sleepers = lock(&self.sleepers);
        let woken: Vec<_> = std::iter::from_fn(|| self.remove(&mut sleepers, |_| true)).collect();
        drop(sleepers);
        for sleeper in woken {
            sleeper.unpark();
        }
    }

    #[cold]
    fn wake_newest(&self) {
        let mut sleepers = lock(&self.sleepers);
        let newest = self.only_sleepers_are_free().then(|| self.remove(&mut sleepers, |_| true));
        drop(sleepers);
        if let Some(Some(sleeper)) = newest {
            sleeper.unpark();
        }
    }

    /// Turns the newest sleeper that `is_meant` into a searcher.
    fn remove(&self, sleepers: &mut Vec<Unparker>, is_meant: impl Fn(&Unparker) -> bool) -> Option<Unparker> {
        let sleeper = sleepers.remove(sleepers.iter().rposition(is_meant)?);
        self.counts.fetch_sub(SLEEPER - SEARCHER, Relaxed);
        Some(sleeper)
    }

    /// For a worker that has found nothing to do, and will keep looking for a moment.
    #[inline]
    pub(crate) fn start_searching(&self, worker: &mut Sleeper) {
        if !std::mem::replace(&mut worker.is_searching, true) {
            self.counts.fetch_add(SEARCHER, Relaxed);
        }
    }

    /// For a worker that has found a call, or that leaves.
    #[inline]
    pub(crate) fn stop_searching(&self, worker: &mut Sleeper, has_calls: impl FnOnce() -> bool) {
        if !std::mem::replace(&mut worker.is_searching, false) {
            return;
        }
        self.counts.fetch_sub(SEARCHER, Relaxed);
        fence(SeqCst); // The searcher's fence.
        if self.only_sleepers_are_free() && has_calls() {
            self.wake_newest(); // The successor's wake-up.
        }
    }

    /// Whether the worker may now [`sleep`](Self::sleep). Either way it is a searcher afterwards.
    pub(crate) fn prepare_to_sleep(&self, worker: &mut Sleeper, has_calls: impl FnOnce() -> bool) -> bool {
        let was_searching = std::mem::replace(&mut worker.is_searching, true);
        let mut sleepers = lock(&self.sleepers);
        sleepers.push(worker.parker.unparker());
        self.counts.fetch_add(if was_searching { SLEEPER - SEARCHER } else { SLEEPER }, Relaxed);
        fence(SeqCst); // The sleeper's fence.
        let must_stay_awake = has_calls(); // The sleeper's second look.
        if must_stay_awake {
            self.remove(&mut sleepers, |_| true);
        }
        !must_stay_awake
    }

    pub(crate) fn sleep(&self, worker: &Sleeper, deadline: Deadline) {
        if park_until(&worker.parker, deadline) {
            return;
        }
        let removed = self.remove(&mut lock(&self.sleepers), |sleeper| sleeper.will_unpark(&worker.parker));
        if removed.is_none() {
            // Somebody has picked this worker, and is about to unpark it.
            park_until(&worker.parker, Deadline::Never);
        }
    }
}
