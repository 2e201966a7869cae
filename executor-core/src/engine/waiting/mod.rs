//! Tasks that wait for other calls, or for room, without deadlocking their executors.

mod deadlock;
mod place;

use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

pub(super) use deadlock::reconsider_deadlocks;
use deadlock::{Blocker, Listing};
pub(super) use place::Place;

use super::Engine;
use super::intake::Ticket;
use super::lifecycle::Absence;
use super::seat::Seat;
use crate::sys::lock;
use crate::sys::park::{Deadline, Parker};
use crate::sys::unwind::contain;
use crate::task::Receipt;

/// The end of a call that a task once polled, with another waker, can close a circle unannounced.
const SECOND_LOOK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parked {
    Woken,
    WouldDeadlock,
}

/// Notes that whatever task runs here waits for this call, and lends it its place if it can.
pub(crate) fn want<R>(receipt: &Receipt<R>) {
    Seat::with_current(|seat| {
        let place = seat.place.borrow_mut().get_or_insert_with(|| Place::new(&seat.host)).clone();
        place.want(receipt);
    });
}

/// Whether this call is queued on the executor of the task that runs here.
pub(crate) fn may_lend_to<R>(receipt: &Receipt<R>) -> bool {
    Seat::with_current(|seat| receipt.queued_on() == Some(seat.host.engine.id)) == Some(true)
}

/// Polls until `poll` returns true, parking in between. False if the deadline came first.
pub(crate) fn block_on(deadline: Deadline, mut poll: impl FnMut(&Waker) -> bool) -> bool {
    let parker = Parker::new();
    // A lightweight task that blocks takes a carrier with it, which the others need.
    let mut carrier = None;
    // While this wait lasts, a `ready()` further out is not what the task waits for.
    let outer_room = Seat::with_current(|seat| seat.room.take());
    let mut is_ready = true;
    while !poll(parker.waker()) {
        if deadline.has_passed() {
            is_ready = false;
            break;
        }
        match Seat::with_current(Seat::blocker).flatten() {
            Some(blocker) => {
                carrier.get_or_insert_with(|| Seat::with_current(|seat| Absence::of_carrier(&seat.host)));
                park_blocked(blocker, &parker, deadline);
            }
            None => parker.park(deadline),
        }
    }
    Seat::with_current(|seat| seat.room.replace(outer_room.unwrap_or_default()));
    is_ready
}

fn park_blocked(blocker: Blocker, parker: &Parker, mut deadline: Deadline) {
    if matches!(&blocker, Blocker::Tasks(place) if place.has_several_targets()) {
        deadline = deadline.min(Deadline::after(SECOND_LOOK));
    }
    if let Some(_listing) = Seat::with_current(|seat| seat.wait_for(blocker, parker.waker())).flatten() {
        parker.park(deadline);
    }
}

pub(super) fn park_for_room(engine: &Arc<Engine>, parker: &Parker) -> Parked {
    let listing = Seat::with_current(|seat| deadlock::list(seat, Blocker::Room(engine.clone()), parker.waker()));
    if matches!(listing, Some(None)) {
        return Parked::WouldDeadlock;
    }
    parker.park(Deadline::Never);
    Parked::Woken
}

/// A pending `ready()`, as its task's seat knows it.
pub(super) struct AwaitedRoom {
    engine: Arc<Engine>,
    ticket: Ticket,
    /// Taken, and fired, when nobody is left to make room.
    waker: Mutex<Option<Waker>>,
}

impl AwaitedRoom {
    /// Notes that whatever task runs here awaits room, for as long as the result is kept.
    pub(super) fn note(engine: &Arc<Engine>, ticket: Ticket, waker: &Waker) -> Option<Arc<Self>> {
        Seat::with_current(|seat| {
            let room = Arc::new(Self { engine: engine.clone(), ticket, waker: Mutex::new(Some(waker.clone())) });
            seat.room.replace(Arc::downgrade(&room));
            room
        })
    }

    fn is_pending(&self) -> bool {
        !self.is_let_through() && self.engine.peek(|state| state.room_waiters.contains_key(&self.ticket))
    }

    pub(super) fn is_let_through(&self) -> bool {
        lock(&self.waker).is_none()
    }
}

impl Seat {
    /// What a task that has just returned `Pending` waits for, as far as we know.
    fn blocker(&self) -> Option<Blocker> {
        let room = self.room.borrow().upgrade().filter(|room| room.is_pending());
        room.map(|room| Blocker::Room(room.engine.clone())).or_else(|| self.place.borrow().clone().map(Blocker::Tasks))
    }

    /// Lists the task as waiting or, if that would be a deadlock, lets it through.
    fn wait_for(&self, blocker: Blocker, waker: &Waker) -> Option<Listing> {
        let listing = deadlock::list(self, blocker.clone(), waker);
        match blocker {
            _ if listing.is_some() => {}
            Blocker::Tasks(place) => place.break_deadlock(),
            Blocker::Room(_) => {
                let room = self.room.borrow().upgrade();
                let ready = room.and_then(|room| lock(&room.waker).take());
                contain(|| ready.into_iter().for_each(Waker::wake));
            }
        }
        listing
    }

    /// For a lightweight task that has returned `Pending`: keep the result until the next poll.
    pub(super) fn suspend(&self, waker: &Waker) -> Option<Listing> {
        let blocker = self.blocker()?;
        if let Blocker::Tasks(place) = &blocker {
            place.watch_several_targets(waker);
        }
        let listing = self.wait_for(blocker, waker);
        if listing.is_none() {
            waker.wake_by_ref();
        }
        listing
    }

    /// At the end of a task: returns its place if a stand-in still has it.
    #[inline]
    pub(super) fn close_place(&self) -> Option<Arc<Place>> {
        self.place.take().filter(|place| place.close())
    }
}
