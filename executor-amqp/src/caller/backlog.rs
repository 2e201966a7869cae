//! The bound on calls that this process holds and the broker has not confirmed.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::lock;

const MAX_CALLS: usize = 65_536;
const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Backlog {
    load: Mutex<Load>,
    eased: Condvar,
}

#[derive(Default)]
struct Load {
    calls: usize,
    bytes: usize,
    /// Calls that the broker's queue had no room for, and that will be offered again.
    postponed: usize,
    waiters: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub at_most: Duration,
    /// Whether to wait as well while the broker's queue is full.
    pub for_the_queue: bool,
}

/// One call's share of the backlog.
pub(super) struct Slot {
    backlog: Arc<Backlog>,
    bytes: usize,
    postponed: bool,
}

impl Backlog {
    pub fn reserve(self: &Arc<Self>, bytes: usize, wait: Wait) -> Option<Slot> {
        let is_full = |load: &mut Load| {
            load.calls >= MAX_CALLS || load.bytes + bytes > MAX_BYTES || (wait.for_the_queue && load.postponed > 0)
        };
        let mut load = lock(&self.load);
        if is_full(&mut load) {
            load.waiters += 1;
            load = self.eased.wait_timeout_while(load, wait.at_most, is_full).unwrap_or_else(PoisonError::into_inner).0;
            load.waiters -= 1;
            if is_full(&mut load) {
                return None;
            }
        }
        load.calls += 1;
        load.bytes += bytes;
        Some(Slot { backlog: self.clone(), bytes, postponed: false })
    }
}

impl Slot {
    pub fn postpone(&mut self) {
        if !std::mem::replace(&mut self.postponed, true) {
            lock(&self.backlog.load).postponed += 1;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut load = lock(&self.backlog.load);
        load.calls -= 1;
        load.bytes -= self.bytes;
        load.postponed -= usize::from(self.postponed);
        if load.waiters > 0 {
            self.backlog.eased.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Wait = Wait { at_most: Duration::ZERO, for_the_queue: false };

    #[test]
    fn calls_and_bytes_are_both_bounded() {
        let backlog = Arc::<Backlog>::default();
        for (bytes, expected) in [(1, MAX_CALLS), (1 << 20, 64)] {
            let slots: Vec<_> = std::iter::from_fn(|| backlog.reserve(bytes, NOW)).collect();
            assert_eq!(slots.len(), expected);
        }
    }

    #[test]
    fn a_full_queue_holds_back_only_those_who_wait_for_it() {
        let backlog = Arc::<Backlog>::default();
        let mut slot = backlog.reserve(1, NOW).unwrap();
        slot.postpone();
        assert!(backlog.reserve(1, NOW).is_some());
        assert!(backlog.reserve(1, Wait { for_the_queue: true, ..NOW }).is_none());
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| backlog.reserve(1, Wait { at_most: Duration::MAX, for_the_queue: true }));
            drop(slot);
            assert!(waiter.join().unwrap().is_some());
        });
    }
}
