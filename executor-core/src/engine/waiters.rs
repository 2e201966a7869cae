//! The threads and futures that wait for an executor to reach some condition.

use std::collections::BTreeMap;
use std::task::Waker;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Condition {
    /// There is room for a delayed call that is due.
    RoomForDue,
    /// There is room for a blocked caller.
    Room,
    /// There is room for `ready()`. Futures have a line of their own, because one that is kept
    /// but no longer polled must not hold up a call.
    RoomForFuture,
    /// There is room for an async caller, which may queue a burst past the bound.
    RoomForBurst,
    /// Nothing waits or runs, apart from tasks that are ending the process.
    Idle,
    /// As `Idle`, but it also ignores tasks that are blocked in `drain()`. Otherwise two such tasks
    /// would wait for each other.
    IdleButForDrains,
    /// As `IdleButForDrains`, but it also ignores the calls that came during the drain.
    EarlyWorkDone,
    Terminated,
    /// A held call has just been queued, and no slot is free for it.
    CallReleased,
    /// Nothing runs or could start. Only time can change that.
    Quiet,
    /// Neither a pause nor the rate limit keeps a call from starting.
    MayStart,
}

impl Condition {
    fn is_room(self) -> bool {
        self <= Self::RoomForBurst
    }
}

/// A position in the line for one condition. A waiter keeps it if another takes the room first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(Condition, u64);

#[derive(Default)]
pub(super) struct Waiters {
    wakers: BTreeMap<Ticket, Waker>,
    last_ticket: u64,
}

impl Waiters {
    pub(super) fn new_ticket(&mut self, condition: Condition) -> Ticket {
        self.last_ticket += 1;
        Ticket(condition, self.last_ticket)
    }

    pub(super) fn insert(&mut self, ticket: Ticket, waker: Waker) -> Option<Waker> {
        self.wakers.insert(ticket, waker)
    }

    /// For a condition that has only one waiter.
    pub(super) fn insert_only(&mut self, condition: Condition, waker: Waker) {
        self.wakers.insert(Ticket(condition, 0), waker);
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Waker> {
        self.wakers.remove(&ticket)
    }

    pub(super) fn contains(&self, ticket: Ticket) -> bool {
        self.wakers.contains_key(&ticket)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.wakers.is_empty()
    }

    pub(super) fn any_wants_room(&self) -> bool {
        self.wakers.first_key_value().is_some_and(|(Ticket(condition, _), _)| condition.is_room())
    }

    /// Takes out all who wait for room, so that they look at the settings again.
    pub(super) fn take_room_waiters(&mut self, woken: &mut Vec<Waker>) {
        woken.extend(self.wakers.extract_if(..Ticket(Condition::Idle, 0), |_, _| true).map(|(_, waker)| waker));
    }

    /// Takes out those whose condition holds. Room wakes only the first in each line. When that one
    /// leaves, the next update passes the turn on if there is still room.
    pub(super) fn take_ready(&mut self, holds: impl Fn(Condition) -> bool, woken: &mut Vec<Waker>) {
        let mut next = self.wakers.keys().next().copied();
        while let Some(Ticket(condition, _)) = next {
            let line = Ticket(condition, 0)..Ticket(condition, u64::MAX);
            next = self.wakers.range(line.end..).next().map(|(ticket, _)| *ticket);
            if holds(condition) {
                let count = if condition.is_room() { 1 } else { usize::MAX };
                woken.extend(self.wakers.extract_if(line, |_, _| true).take(count).map(|(_, waker)| waker));
            }
        }
    }
}
