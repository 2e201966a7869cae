//! Tasks that wait for other calls, or for room, without deadlocking their executors.

mod deadlock;
mod place;

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use deadlock::Blocker;
pub(super) use deadlock::reconsider_deadlocks;
pub(super) use place::Place;

use super::Engine;
use super::lifecycle::Absence;
use super::seat::Seat;
use crate::support::park::{Deadline, Parker};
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
    while !poll(parker.waker()) {
        if deadline.has_passed() {
            return false;
        }
        match Seat::with_current(|seat| seat.place.borrow().clone()).flatten() {
            Some(place) => {
                carrier.get_or_insert_with(|| Absence::of_carrier(place.host()));
                park_for_tasks(&place, &parker, deadline);
            }
            None => parker.park(deadline),
        }
    }
    true
}

fn park_for_tasks(place: &Arc<Place>, parker: &Parker, deadline: Deadline) {
    let deadline = if place.has_several_targets() { deadline.min(Deadline::after(SECOND_LOOK)) } else { deadline };
    if deadlock::park(Blocker::Tasks(place.clone()), parker, deadline) == Parked::WouldDeadlock {
        place.break_deadlock();
    }
}

pub(super) fn park_for_room(engine: &Arc<Engine>, parker: &Parker) -> Parked {
    deadlock::park(Blocker::Room(engine.clone()), parker, Deadline::Never)
}

impl Seat {
    /// At the end of a task: returns its place if a stand-in still has it.
    #[inline]
    pub(super) fn close_place(&self) -> Option<Arc<Place>> {
        self.place.take().filter(|place| place.close())
    }
}
