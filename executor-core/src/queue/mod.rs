//! An executor's waiting calls.
//!
//! Most wait in the [`Injector`]'s channel. Before them comes `front`, a list under the lock for
//! entries that had to be taken out of the channel or put back. A call that has been handed to a
//! thread or a foreign executor is *reserved*: it still waits, and can still be cancelled.
//!
//! A call that is removed from the middle leaves its entry behind, as a tombstone that nobody can claim.

mod injector;
#[cfg(all(test, not(offhand_loom)))]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use injector::Injector;
use slab::Slab;

use crate::sync::{Cursor, WorkerFlags};
use crate::task::{Arrival, Claim, Status, TaskRef};

/// Fewer tombstones than this are not worth a pass over the queue.
const TOLERATED_TOMBSTONES: usize = 1024;

/// A reserved call's key. It is redeemed or put back exactly once.
pub(crate) struct Reservation(usize);

/// It lives under the executor's lock.
pub(crate) struct Queue {
    injector: Arc<Injector>,
    cursor: Cursor,
    front: VecDeque<TaskRef>,
    reserved: Slab<TaskRef>,
    /// How many entries at the head of `front` were put back, in order, since the last reservation.
    put_back: usize,
    /// The admitted calls that did not go through the channel.
    admitted_directly: u64,
    /// The calls that anyone but a worker has claimed. Workers count theirs in their own stats.
    removed: u64,
    removed_since_compaction: usize,
    late_admitted: u64,
    late_waiting: usize,
}

/// One reading of a queue's counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct QueueCounts {
    pub(crate) admitted: u64,
    pub(crate) waiting: usize,
    pub(crate) late_admitted: u64,
    pub(crate) late_waiting: usize,
}

fn is_live(task: &TaskRef) -> bool {
    task.status() == Status::Queued
}

impl Queue {
    pub(crate) fn new() -> Self {
        Self {
            injector: Arc::new(Injector::new()),
            cursor: Cursor::default(),
            front: VecDeque::new(),
            reserved: Slab::new(),
            put_back: 0,
            admitted_directly: 0,
            removed: 0,
            removed_since_compaction: 0,
            late_admitted: 0,
            late_waiting: 0,
        }
    }

    pub(crate) fn injector(&self) -> &Arc<Injector> {
        &self.injector
    }

    /// `started_by_workers` must have been read before, so that every call in it is seen as admitted.
    pub(crate) fn counts(&self, started_by_workers: u64) -> QueueCounts {
        let admitted = self.injector.channel.sent() + self.admitted_directly;
        let waiting = (admitted - self.removed - started_by_workers) as usize;
        QueueCounts { admitted, waiting, late_admitted: self.late_admitted, late_waiting: self.late_waiting }
    }

    /// Whether there are unreserved entries. They may all be tombstones.
    pub(crate) fn has_entries(&self) -> bool {
        !self.front.is_empty() || self.injector.has_entries()
    }

    /// Whether workers must use [`pop_for_worker`](Self::pop_for_worker), to keep the order and the counts.
    pub(crate) fn needs_lock(&self) -> bool {
        !self.front.is_empty() || self.late_waiting > 0
    }

    /// Afterwards no call gets in without the lock, so the counts can only fall.
    pub(crate) fn revoke_permits(&self) {
        self.injector.channel.revoke();
    }

    /// Appends a call, and lets at most `permits` more follow without the lock.
    pub(crate) fn push(&mut self, claim: Claim, permits: usize) {
        let task = self.accept(claim);
        if self.needs_lock() {
            self.injector.flags().raise(WorkerFlags::POP_LOCKED);
        }
        self.injector.channel.send_and_grant(task, permits);
    }

    pub(crate) fn push_front(&mut self, claim: Claim) {
        self.admitted_directly += 1;
        let task = self.accept(claim);
        self.front.push_front(task);
    }

    /// Counts a call that a new worker starts with, and that so never waits.
    pub(crate) fn count_handoff(&mut self, arrival: Arrival) {
        self.admitted_directly += 1;
        self.late_admitted += u64::from(arrival == Arrival::Late);
    }

    /// Counts work that never waits here, because a drain has to notice that it came and went.
    pub(crate) fn count_unqueued(&mut self, arrival: Arrival) {
        self.count_handoff(arrival);
        self.removed += 1;
    }

    fn accept(&mut self, claim: Claim) -> TaskRef {
        let is_late = claim.arrival() == Arrival::Late;
        self.late_admitted += u64::from(is_late);
        self.late_waiting += usize::from(is_late);
        claim.unclaim()
    }

    /// The oldest call. The worker must record it as started before the lock is released.
    pub(crate) fn pop_for_worker(&mut self) -> Option<Claim> {
        loop {
            let entry = self.next_entry()?;
            if let Some(claim) = self.claim(entry) {
                return Some(claim);
            }
        }
    }

    /// Removes the oldest call that is not reserved, or else a reserved one.
    pub(crate) fn evict_oldest(&mut self) -> Option<Claim> {
        let oldest = self.pop_for_worker().inspect(|_| self.removed += 1);
        oldest.or_else(|| {
            let reserved = self.reserved.iter().map(|(_, task)| task).find(|task| is_live(task))?;
            self.take(reserved.clone())
        })
    }

    pub(crate) fn remove_all(&mut self) -> Vec<Claim> {
        let reserved: Vec<_> = self.reserved.iter().map(|(_, task)| task.clone()).collect();
        let mut claims: Vec<_> = reserved.into_iter().filter_map(|task| self.take(task)).collect();
        claims.extend(std::iter::from_fn(|| self.evict_oldest()));
        claims
    }

    /// Removes a call of this queue wherever it stands. `None` if it no longer waits.
    pub(crate) fn remove(&mut self, task: &TaskRef) -> Option<Claim> {
        let claim = self.take(task.clone())?;
        self.removed_since_compaction += 1;
        let tombstones = self.removed_since_compaction;
        if tombstones > TOLERATED_TOMBSTONES && 2 * tombstones > self.front.len() + self.injector.channel.len() {
            self.compact();
        }
        Some(claim)
    }

    /// The oldest call that is not reserved. It stays in the queue.
    pub(crate) fn peek_oldest(&mut self) -> Option<TaskRef> {
        self.lock_out_workers();
        let oldest = std::iter::from_fn(|| self.next_entry()).find(is_live)?;
        self.front.push_front(oldest.clone());
        Some(oldest)
    }

    /// Admits a call that is handed over at once.
    pub(crate) fn push_reserved(&mut self, claim: Claim) -> Reservation {
        self.admitted_directly += 1;
        let task = self.accept(claim);
        self.reserve(task)
    }

    pub(crate) fn reserve_oldest(&mut self) -> Option<Reservation> {
        let oldest = std::iter::from_fn(|| self.next_entry()).find(is_live)?;
        Some(self.reserve(oldest))
    }

    fn reserve(&mut self, task: TaskRef) -> Reservation {
        self.put_back = 0;
        Reservation(self.reserved.insert(task))
    }

    pub(crate) fn reserved_call(&self, reservation: &Reservation) -> &TaskRef {
        &self.reserved[reservation.0]
    }

    /// The reservations that are out, also those whose call has been removed.
    pub(crate) fn reservations(&self) -> usize {
        self.reserved.len()
    }

    /// `None` if the call has been removed meanwhile.
    pub(crate) fn redeem(&mut self, reservation: Reservation) -> Option<Claim> {
        let task = self.reserved.remove(reservation.0);
        self.take(task)
    }

    /// Returns a reserved call to the head of the queue, behind those that came back before it.
    pub(crate) fn put_back(&mut self, reservation: Reservation) {
        let task = self.reserved.remove(reservation.0);
        self.front.insert(self.put_back.min(self.front.len()), task);
        self.put_back += 1;
    }

    fn next_entry(&mut self) -> Option<TaskRef> {
        self.front.pop_front().or_else(|| self.receive())
    }

    fn receive(&mut self) -> Option<TaskRef> {
        self.injector.channel.try_recv(&mut self.cursor, || true)
    }

    fn claim(&mut self, task: TaskRef) -> Option<Claim> {
        task.claim().inspect(|claim| self.late_waiting -= usize::from(claim.arrival() == Arrival::Late))
    }

    /// Claims a call for anyone but a worker.
    fn take(&mut self, task: TaskRef) -> Option<Claim> {
        self.claim(task).inspect(|_| self.removed += 1)
    }

    /// Comes before entries move to `front`. A worker that sees the channel's head move then sees
    /// the flag too, and so overtakes no older call.
    fn lock_out_workers(&self) {
        self.injector.flags().raise(WorkerFlags::POP_LOCKED);
    }

    /// Drops the tombstones, and moves the live entries to `front`, in order.
    fn compact(&mut self) {
        self.removed_since_compaction = 0;
        self.lock_out_workers();
        self.front.retain(is_live);
        for _ in 0..self.injector.channel.len() {
            let task = self.receive().filter(is_live);
            self.front.extend(task);
        }
    }
}
