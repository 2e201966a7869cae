//! The line of blocked callers and `ready()` futures.
//!
//! Each freed place wakes the first thread and the first future in line: a future that is kept but
//! no longer polled must not hold up a call. Whoever leaves the line passes the turn on if there
//! is still room, so a waiter that makes no call costs the others nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use crate::engine::Engine;
use crate::engine::live::{self, Door};
use crate::engine::state::Locked;
use crate::engine::waiting::AwaitedRoom;
use crate::sync::Alert;

/// A position in the line, which a waiter keeps if another takes the room first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::engine) struct Ticket(Waiter, u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Waiter {
    Thread,
    Future,
}

pub(crate) struct RoomWait<'a> {
    engine: &'a Arc<Engine>,
    ticket: Option<Ticket>,
    awaited: Option<Arc<AwaitedRoom>>,
}

impl<'a> RoomWait<'a> {
    pub(crate) fn new(engine: &'a Arc<Engine>) -> Self {
        Self { engine, ticket: None, awaited: None }
    }

    /// Whether a call would now be settled without waiting. If not, `waker` fires on a change.
    pub(crate) fn poll(&mut self, waker: &Waker) -> bool {
        self.poll_as(Waiter::Thread, waker)
    }

    fn poll_as(&mut self, waiter: Waiter, waker: &Waker) -> bool {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        if self.engine.channel.has_permits() {
            return true;
        }
        let waker = waker.clone();
        let mut state = self.engine.lock();
        if state.is_closed() || live::door() != Door::Open || state.has_vacancy() {
            return true;
        }
        let ticket = *self.ticket.get_or_insert_with(|| Ticket(waiter, NEXT.fetch_add(1, Relaxed)));
        let replaced = state.room_waiters.insert(ticket, waker);
        self.engine.alerts.raise(Alert::ROOM_WANTED);
        let has_room = state.has_vacancy();
        drop((state, replaced));
        has_room
    }

    /// As `poll`, for a future. It also ends when nobody is left to make room.
    pub(crate) fn poll_as_future(&mut self, waker: &Waker) -> bool {
        if self.awaited.take().is_some_and(|awaited| awaited.is_let_through()) || self.poll_as(Waiter::Future, waker) {
            return true;
        }
        self.awaited = self.ticket.and_then(|ticket| AwaitedRoom::note(self.engine, ticket, waker));
        false
    }
}

impl Drop for RoomWait<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            let mut state = self.engine.lock();
            let waker = state.room_waiters.remove(&ticket);
            state.offer_room();
            drop((state, waker));
        }
    }
}

impl Locked<'_> {
    /// Wakes the first in line, if there is room.
    pub(in crate::engine) fn offer_room(&mut self) {
        if self.room_waiters.is_empty() || !self.has_vacancy() {
            return;
        }
        for waiter in [Waiter::Thread, Waiter::Future] {
            let line = Ticket(waiter, 0)..=Ticket(waiter, u64::MAX);
            let first = self.room_waiters.extract_if(line, |_, _| true).next();
            first.into_iter().for_each(|(_, waker)| self.wake(waker));
        }
    }
}
