//! What the executor's lock guards, and what follows from it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, MutexGuard};
use std::task::Waker;

use slab::Slab;

use super::intake::Ticket;
use super::launch::{Guest, Spare};
use super::lifecycle::{Absences, Goal};
use super::pool::Worker;
use super::run::Progress;
use super::waiting::Place;
use super::{Config, Engine};
use crate::sync::{Alert, Cursor, Sleepers};
use crate::sys::lock;
use crate::sys::park::Deadline;
use crate::sys::unwind::contain;
use crate::task::TaskRef;

/// Moves forward only.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Open,
    /// Open, but the exit drain has begun, so there is no more pausing.
    Draining,
    /// Refuses new calls, and runs the queued ones.
    Closed,
    /// Refuses new calls and queued ones.
    Stopped,
}

pub(super) struct State {
    pub(super) config: Config,
    pub(super) phase: Phase,
    pub(super) paused: bool,
    pub(super) terminated: bool,

    /// Admitted calls that did not go through the channel.
    pub(super) admitted_directly: u64,
    /// Admitted calls that no longer wait, but for those in the tallies of live workers.
    pub(super) departed: u64,
    /// Finished calls, but for those in the tallies of live workers.
    pub(super) completed: u64,
    /// The queue's oldest part; all of it, for an executor that is not a pool.
    pub(super) front: VecDeque<TaskRef>,
    pub(super) cursor: Cursor,

    pub(super) workers: Vec<Arc<Worker>>,
    pub(super) sleepers: Sleepers<Arc<Worker>>,
    pub(super) largest_pool_size: usize,
    /// Set after a thread failed to start.
    pub(super) no_spawn_until: Option<Deadline>,

    /// Calls that were handed to the launcher and have not begun. They still count as waiting.
    pub(super) handed_over: Slab<TaskRef>,
    /// Calls that run anywhere but on a worker.
    pub(super) guests: Slab<Guest>,
    /// The running guests that count against `max_size`.
    pub(super) placed_guests: usize,
    pub(super) launching_backlog: bool,
    /// Jobs that came up during a pause, and so lead `front` again.
    pub(super) returned_jobs: usize,
    pub(super) spares: Vec<Spare>,
    /// Places that wait for the end of a pause, to be lent.
    pub(super) paused_places: Vec<Arc<Place>>,

    pub(super) holds: usize,
    /// The threads that are refusing queued calls.
    pub(super) refusing: usize,
    pub(super) absences: Absences,
    pub(super) room_waiters: BTreeMap<Ticket, Waker>,
    pub(super) watchers: Vec<(Goal, Waker)>,
    pub(super) warned_of_overflow: bool,
}

impl State {
    pub(super) fn new(config: Config) -> Self {
        Self {
            config,
            phase: Phase::Open,
            paused: false,
            terminated: false,
            admitted_directly: 0,
            departed: 0,
            completed: 0,
            front: VecDeque::new(),
            cursor: Cursor::default(),
            workers: Vec::new(),
            sleepers: Sleepers::default(),
            largest_pool_size: 0,
            no_spawn_until: None,
            handed_over: Slab::new(),
            guests: Slab::new(),
            placed_guests: 0,
            launching_backlog: false,
            returned_jobs: 0,
            spares: Vec::new(),
            paused_places: Vec::new(),
            holds: 0,
            refusing: 0,
            absences: Absences::default(),
            room_waiters: BTreeMap::new(),
            watchers: Vec::new(),
            warned_of_overflow: false,
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.phase >= Phase::Closed
    }

    pub(super) fn is_halted(&self) -> bool {
        self.paused || self.phase == Phase::Stopped
    }

    /// `max_size`, and a replacement for each task that waits for a drain.
    pub(super) fn max_places(&self) -> usize {
        self.config.max_size + self.absences.places
    }

    pub(super) fn has_surplus_workers(&self) -> bool {
        self.workers.len() > self.max_places()
    }

    pub(super) fn queue_limit(&self) -> usize {
        self.config.queue_capacity.limit().unwrap_or(usize::MAX)
    }
}

/// One reading of how busy an executor is. Calls may be admitted and finish meanwhile.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub(super) admitted: u64,
    pub(super) completed: u64,
    /// Admitted and not begun, whether queued or on the way to a thread.
    pub(super) waiting: usize,
    /// Places in which a body runs.
    pub(super) occupied: usize,
    /// Places that can take a waiting call now.
    pub(super) free: usize,
    /// All that has begun and is not quite over.
    pub(super) busy: usize,
}

/// The state, locked. Unlocking passes every change on: to the alerts, and to those who wait.
pub(super) struct Locked<'a> {
    pub(super) engine: &'a Engine,
    state: Option<MutexGuard<'a, State>>,
    /// A waker may be user code, so they fire after unlocking.
    to_wake: Vec<Waker>,
}

impl Engine {
    pub(super) fn lock(&self) -> Locked<'_> {
        Locked { engine: self, state: Some(lock(&self.state)), to_wake: Vec::new() }
    }

    /// Looks without passing anything on, so it is safe under other locks.
    pub(super) fn peek<R>(&self, look: impl FnOnce(&Locked<'_>) -> R) -> R {
        let mut state = self.lock();
        let seen = look(&state);
        state.state = None;
        seen
    }

    /// Locks for a change that may take room away, or that needs a final count of admitted calls.
    pub(super) fn lock_exclusively(&self) -> Locked<'_> {
        let state = self.lock();
        self.channel.revoke();
        state
    }
}

impl Locked<'_> {
    pub(super) fn load(&self) -> Load {
        let mut load = Load {
            completed: self.completed,
            occupied: self.placed_guests,
            busy: self.guests.len() + self.holds + self.refusing,
            ..Load::default()
        };
        let mut departed = self.departed;
        for worker in &self.workers {
            let (finished, progress) = worker.tally.read();
            let running = progress == Progress::Running;
            load.completed += finished;
            load.occupied += usize::from(running);
            load.busy += usize::from(progress != Progress::Idle);
            departed += finished + u64::from(running);
        }
        // Read after the tallies, so that it includes every call that they do.
        load.admitted = self.engine.channel.sent() + self.admitted_directly;
        load.waiting = (load.admitted - departed) as usize;
        if !self.paused {
            let threads = if self.engine.is_pool() { self.workers.len() } else { usize::MAX };
            load.free = threads.min(self.max_places()).saturating_sub(load.occupied);
        }
        load
    }

    /// How many more calls fit, without another worker.
    pub(super) fn room(&self, load: Load) -> usize {
        self.queue_limit().saturating_add(load.free).saturating_sub(load.waiting)
    }

    pub(super) fn wake(&mut self, waker: impl Into<Waker>) {
        self.to_wake.push(waker.into());
    }

    pub(super) fn wake_one_worker(&mut self) {
        let wakeups = &self.engine.wakeups;
        if let Some(worker) = wakeups.wake_one(&mut self.sleepers) {
            self.wake(worker);
        }
    }

    /// Has every sleeping worker and blocked caller look at the state again.
    pub(super) fn wake_everyone(&mut self) {
        let wakeups = &self.engine.wakeups;
        while let Some(worker) = wakeups.wake_newest(&mut self.sleepers) {
            self.wake(worker);
        }
        let waiters = std::mem::take(&mut self.room_waiters);
        self.to_wake.extend(waiters.into_values());
    }

    fn publish_alerts(&self) {
        let alert = Alert::NONE
            .with(Alert::HALTED, self.is_halted())
            .with(Alert::FRONT, !self.front.is_empty())
            .with(Alert::SURPLUS, self.has_surplus_workers())
            .with(Alert::ROOM_WANTED, !self.room_waiters.is_empty());
        self.engine.alerts.set(alert);
    }
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("locked until drop")
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("locked until drop")
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if self.state.is_none() {
            return;
        }
        self.publish_alerts();
        let just_terminated = self.notice_goals();
        self.state = None;
        super::observer::stir();
        if just_terminated {
            self.engine.on_termination();
        }
        self.to_wake.drain(..).for_each(|waker| contain(|| waker.wake()));
    }
}
