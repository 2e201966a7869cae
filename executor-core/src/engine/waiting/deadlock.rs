//! Finds tasks that wait for each other in a circle.
//!
//! Every task that parks, or is suspended, for room or for a call is listed here. It waits for a
//! running call, or for *any* place of an executor. So it is stuck exactly if every task that can
//! be reached from it is listed too. Whoever waits last closes the circle and looks for it.
//! If that one cannot be let through, it wakes those that can, and they look for themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::place::{Place, Target};
use crate::engine::seat::{Role, Seat};
use crate::engine::{Engine, live};
use crate::ids::ExecutorId;
use crate::ids::TaskId;
use crate::sys::lock;

#[derive(Clone)]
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

/// The serial number tells apart a handler that still waits from a new call in the same cell.
type Key = (TaskId, u64);

struct Wait {
    /// The executor of which the task takes up a place.
    place_of: Option<ExecutorId>,
    blocker: Blocker,
    waker: Waker,
}

struct Waits {
    by_task: BTreeMap<Key, Wait>,
    by_executor: BTreeMap<ExecutorId, BTreeSet<Key>>,
    last_serial: u64,
}

/// Locked before any place or executor, and never while a waker fires.
static WAITS: Mutex<Waits> =
    Mutex::new(Waits { by_task: BTreeMap::new(), by_executor: BTreeMap::new(), last_serial: 0 });

/// A task's entry in the list, for as long as it waits.
pub(in crate::engine) struct Listing(Key);

/// `None` if waiting would be a deadlock, so that the task must be let through.
pub(super) fn list(seat: &Seat, blocker: Blocker, waker: &Waker) -> Option<Listing> {
    let place_of = (seat.host.role == Role::Placed).then_some(seat.host.engine.id);
    let mut waits = lock(&WAITS);
    waits.last_serial += 1;
    let key = (seat.task.get(), waits.last_serial);
    waits.by_task.insert(key, Wait { place_of, blocker, waker: waker.clone() });
    if let Some(executor) = place_of {
        waits.by_executor.entry(executor).or_default().insert(key);
    }
    let to_wake: Vec<_> = match Search::from(&waits, key) {
        Finding::NoCircle => Vec::new(),
        Finding::RoomFor(other) => vec![other],
        Finding::Circle(_) if waits.by_task[&key].blocker.can_be_let_through() => {
            let wait = waits.remove(key);
            drop((waits, wait));
            return None;
        }
        Finding::Circle(all) => {
            all.into_iter().filter(|other| waits.by_task[other].blocker.can_be_let_through()).collect()
        }
    };
    let wakers: Vec<_> = to_wake.iter().map(|other| waits.by_task[other].waker.clone()).collect();
    drop(waits);
    wakers.into_iter().for_each(Waker::wake);
    Some(Listing(key))
}

impl Waits {
    fn remove(&mut self, key: Key) -> Option<Wait> {
        let wait = self.by_task.remove(&key)?;
        if let Some(executor) = wait.place_of
            && self.by_executor.get_mut(&executor).is_some_and(|keys| keys.remove(&key) && keys.is_empty())
        {
            self.by_executor.remove(&executor);
        }
        Some(wait)
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let wait = lock(&WAITS).remove(self.0);
        drop(wait);
    }
}

/// For when a circle through `engine` may have closed without anyone beginning to wait: a worker
/// left, or a pause ended.
pub(in crate::engine) fn reconsider_deadlocks(engine: &Engine) {
    let waits = lock(&WAITS);
    let keys = waits.by_executor.get(&engine.id).into_iter().flatten();
    let wakers: Vec<_> = keys.map(|key| waits.by_task[key].waker.clone()).collect();
    drop(waits);
    wakers.into_iter().for_each(Waker::wake);
}

enum Finding {
    NoCircle,
    /// That task has room now. An outside caller may take it first, so the task has to look again.
    RoomFor(Key),
    /// None of these can go on, and the search came back to its start.
    Circle(BTreeSet<Key>),
}

struct Search<'a> {
    waits: &'a Waits,
    reached: BTreeSet<Key>,
    pending: Vec<Key>,
    executors_seen: BTreeSet<ExecutorId>,
}

impl Search<'_> {
    fn from(waits: &Waits, start: Key) -> Finding {
        let mut search =
            Search { waits, reached: BTreeSet::new(), pending: vec![start], executors_seen: BTreeSet::new() };
        while let Some(key) = search.pending.pop() {
            match &waits.by_task[&key].blocker {
                Blocker::Room(engine) if !search.follow_executor(engine) => return Finding::NoCircle,
                Blocker::Room(engine) if engine.peek(|state| state.has_vacancy()) => return Finding::RoomFor(key),
                Blocker::Tasks(place) if !place.all_targets(|target| search.follow(target)) => {
                    return Finding::NoCircle;
                }
                Blocker::Room(_) | Blocker::Tasks(_) => {}
            }
        }
        if search.reached.contains(&start) { Finding::Circle(search.reached) } else { Finding::NoCircle }
    }

    /// Whether all that `target` stands for is listed.
    fn follow(&mut self, target: Target) -> bool {
        match target {
            Target::RunningTask(task) => {
                self.reach(self.waits.by_task.range((task, 0)..=(task, u64::MAX)).map(|(key, _)| key))
            }
            Target::QueueOf(id) => {
                self.executors_seen.contains(&id) || live::find(id).is_some_and(|engine| self.follow_executor(&engine))
            }
        }
    }

    fn follow_executor(&mut self, engine: &Engine) -> bool {
        if !self.executors_seen.insert(engine.id) {
            return true;
        }
        let Some(listed) = self.waits.by_executor.get(&engine.id) else { return false };
        let all_are_listed = engine.peek(|state| {
            let places = state.workers.len() + state.placed_guests + state.handed_over.len();
            !state.is_halted() && listed.len() + state.absences.places >= places
        });
        all_are_listed && self.reach(listed.iter())
    }

    /// Whether there are any.
    fn reach<'k>(&mut self, keys: impl Iterator<Item = &'k Key>) -> bool {
        let mut keys = keys.peekable();
        let any = keys.peek().is_some();
        self.pending.extend(keys.filter(|key| self.reached.insert(**key)));
        any
    }
}
