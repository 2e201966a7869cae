//! The bound on calls that this process holds and the broker has not confirmed.

use std::mem;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use offhand_core::hooks::broker::{self as remote, Saturation};
use offhand_core::hooks::lock;
use offhand_core::{Executor, RejectionPolicy, TaskErrorKind};

const MAX_CALLS: usize = 65_536;
const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Backlog {
    load: Mutex<Load>,
    saturation: Saturation,
}

#[derive(Default)]
struct Load {
    calls: usize,
    bytes: usize,
    /// Calls that the broker's queue had no room for, and that will be sent again.
    postponed: usize,
    ended: u64,
    waiters: Vec<Waker>,
}

/// One call's request for room in the backlog.
struct Request<'a> {
    backlog: &'a Arc<Backlog>,
    bytes: usize,
    /// Whether the call also has to wait while the broker's queue is full.
    waits_for_queue: bool,
}

/// One call's share of the backlog.
pub(super) struct Permit {
    backlog: Arc<Backlog>,
    bytes: usize,
    postponed: bool,
}

impl Backlog {
    /// Takes room for a call, and waits for it if `policy` does.
    pub fn acquire(
        self: &Arc<Self>,
        executor: &Executor,
        bytes: usize,
        policy: &RejectionPolicy,
    ) -> Result<Permit, TaskErrorKind> {
        // A call runs on its caller only if the broker refuses it, so it first has to get to the broker.
        let policy = if *policy == RejectionPolicy::CallerRuns { &RejectionPolicy::Block } else { policy };
        // A task that waited for the queue could be the one that has to empty it. An async caller's
        // burst goes into the backlog, as it goes past the bound of a local queue.
        let is_burst = *policy == RejectionPolicy::Block && remote::is_async_caller();
        let waits_for_queue = !remote::is_task() && !is_burst && remote::max_wait(policy).is_some();
        remote::acquire(executor, policy, &Request { backlog: self, bytes, waits_for_queue }, &self.saturation)
    }
}

impl remote::Backlog for Request<'_> {
    type Permit = Permit;

    fn try_acquire(&self, waker: Option<&Waker>) -> Option<Permit> {
        let mut load = lock(&self.backlog.load);
        let is_full = load.calls >= MAX_CALLS || load.bytes + self.bytes > MAX_BYTES;
        if is_full || (self.waits_for_queue && load.postponed > 0) {
            load.waiters.extend(waker.cloned());
            return None;
        }
        load.calls += 1;
        load.bytes += self.bytes;
        Some(Permit { backlog: self.backlog.clone(), bytes: self.bytes, postponed: false })
    }

    fn calls_ended(&self) -> u64 {
        lock(&self.backlog.load).ended
    }
}

impl Permit {
    pub fn postpone(&mut self) {
        if !mem::replace(&mut self.postponed, true) {
            lock(&self.backlog.load).postponed += 1;
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut load = lock(&self.backlog.load);
        load.calls -= 1;
        load.bytes -= self.bytes;
        load.postponed -= usize::from(self.postponed);
        load.ended += 1;
        let waiters = mem::take(&mut load.waiters);
        drop(load);
        waiters.into_iter().for_each(Waker::wake);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn calls_and_bytes_are_both_bounded() {
        let (backlog, executor) = (Arc::<Backlog>::default(), Executor::builder().build().unwrap());
        for (bytes, expected) in [(1, MAX_CALLS), (1 << 20, 64)] {
            let acquire = || backlog.acquire(&executor, bytes, &RejectionPolicy::Abort).ok();
            let permits: Vec<_> = std::iter::from_fn(acquire).collect();
            assert_eq!(permits.len(), expected);
        }
    }

    #[test]
    fn a_full_queue_holds_back_only_those_who_wait_for_it() {
        let (backlog, executor) = (Arc::<Backlog>::default(), Executor::builder().build().unwrap());
        let acquire = |policy| backlog.acquire(&executor, 1, &policy);
        let mut permit = acquire(RejectionPolicy::Abort).unwrap();
        permit.postpone();
        assert!(acquire(RejectionPolicy::Abort).is_ok());
        assert_eq!(acquire(RejectionPolicy::BlockFor(Duration::from_millis(1))).err(), Some(TaskErrorKind::Rejected));
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| acquire(RejectionPolicy::Block));
            drop(permit);
            assert!(waiter.join().unwrap().is_ok());
        });
    }
}
