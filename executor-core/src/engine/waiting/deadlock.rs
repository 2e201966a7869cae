//! Finds task threads that wait for each other in a circle.
//!
//! Every task thread that parks for room or for a call is listed here. It waits for a running
//! call's thread, or for *any* worker of an executor. So it is stuck exactly if every thread that
//! can be reached from it is listed too. Whoever parks last closes the circle and looks for it.
//! If that one cannot be let through, it wakes those that can, and they look for themselves.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use slab::Slab;

use super::Parked;
use super::place::{Place, Target};
use crate::engine::seat::{Role, Seat};
use crate::engine::{Engine, live};
use crate::support::lock;
use crate::support::park::{Deadline, Parker};
use crate::task::{ExecutorId, TaskId};

pub(super) enum Blocker {
    Room(Arc<Engine>),
    Tasks(Arc<Place>),
}

impl Blocker {
    fn can_be_let_through(&self) -> bool {
        match self {
            Self::Room(_) => true,
            Self::Tasks(place) => place.can_break_deadlock(),
        }
    }
}

struct Wait {
    /// The executor of which the thread takes up a place.
    place_of: Option<ExecutorId>,
    task: TaskId,
    blocker: Blocker,
    waker: Waker,
}

impl Wait {
    /// Whether there is room. An outside caller may take it first, so the thread has to look again.
    fn wake_for_room_in(&self, engine: &Engine) -> bool {
        let has_room = engine.peek(|state| state.has_vacancy());
        if has_room {
            self.waker.wake_by_ref();
        }
        has_room
    }
}

/// Locked before any place or executor.
static WAITS: Mutex<Slab<Wait>> = Mutex::new(Slab::new());

/// Parks, unless this thread must be let through.
pub(super) fn park(blocker: Blocker, parker: &Parker, deadline: Deadline) -> Parked {
    let wait = Seat::with_current(|seat| Wait {
        place_of: (seat.host.role == Role::Placed).then_some(seat.host.engine.id),
        task: seat.task.get(),
        blocker,
        waker: parker.waker().clone(),
    });
    let Some(wait) = wait else {
        parker.park(deadline);
        return Parked::Woken;
    };
    let mut waits = lock(&WAITS);
    let key = waits.insert(wait);
    let circle = Search::circle_through(&waits, key).unwrap_or_default();
    let parked = if waits[key].blocker.can_be_let_through() && !circle.is_empty() {
        Parked::WouldDeadlock
    } else {
        let able = circle.into_iter().map(|other| &waits[other]).filter(|other| other.blocker.can_be_let_through());
        able.for_each(|other| other.waker.wake_by_ref());
        drop(waits);
        parker.park(deadline);
        waits = lock(&WAITS);
        Parked::Woken
    };
    let wait = waits.remove(key);
    drop((waits, wait));
    parked
}

/// For when a circle may have closed without anyone parking: a worker left, or a pause ended.
pub(in crate::engine) fn reconsider_deadlocks() {
    lock(&WAITS).iter().for_each(|(_, wait)| wait.waker.wake_by_ref());
}

struct Search<'a> {
    waits: &'a Slab<Wait>,
    reached: BTreeSet<usize>,
    pending: Vec<usize>,
    executors_seen: BTreeSet<ExecutorId>,
}

impl Search<'_> {
    /// All that `start` waits for, if none of it can go on, and it includes `start`.
    fn circle_through(waits: &Slab<Wait>, start: usize) -> Option<BTreeSet<usize>> {
        let mut search =
            Search { waits, reached: BTreeSet::new(), pending: vec![start], executors_seen: BTreeSet::new() };
        while let Some(key) = search.pending.pop() {
            let may_be_stuck = match &waits[key].blocker {
                Blocker::Room(engine) => search.follow_executor(engine) && !waits[key].wake_for_room_in(engine),
                Blocker::Tasks(place) => place.all_targets(|target| search.follow(target)),
            };
            if !may_be_stuck {
                return None;
            }
        }
        search.reached.contains(&start).then_some(search.reached)
    }

    fn follow(&mut self, target: Target) -> bool {
        match target {
            Target::RunningTask(task) => self.reach(|wait| wait.task == task) > 0,
            Target::QueueOf(id) => {
                self.executors_seen.contains(&id) || live::find(id).is_some_and(|engine| self.follow_executor(&engine))
            }
        }
    }

    /// Whether all the threads in that executor's places are listed.
    fn follow_executor(&mut self, engine: &Engine) -> bool {
        if !self.executors_seen.insert(engine.id) {
            return true;
        }
        let listed = self.reach(|wait| wait.place_of == Some(engine.id));
        listed > 0
            && engine.peek(|state| {
                let threads = state.workers.len() + state.placed_guests + state.handed_over.len();
                !state.is_halted() && listed + state.absences.places >= threads
            })
    }

    fn reach(&mut self, is_meant: impl Fn(&Wait) -> bool) -> usize {
        let mut count = 0;
        for (key, _) in self.waits.iter().filter(|(_, wait)| is_meant(wait)) {
            count += 1;
            if self.reached.insert(key) {
                self.pending.push(key);
            }
        }
        count
    }
}
