//! A worker's life: take a call, run it, search, sleep, leave.

use std::sync::{Arc, OnceLock};
use std::task::Wake;

use crossbeam_utils::CachePadded;

use super::tally::Tally;
use crate::engine::run::conclude;
use crate::engine::seat::{Host, Role, Seat};
use crate::engine::state::Locked;
use crate::engine::{Engine, waiting};
use crate::ids::TaskId;
use crate::sync::{Alert, Awake, Cursor};
use crate::sys::os::OsThread;
use crate::sys::park::{Deadline, park_until};
use crate::sys::spin::Spin;
use crate::task::{Claim, TaskRef};

/// A worker, as the rest of the executor sees it.
pub(in crate::engine) struct Worker {
    pub(in crate::engine) tally: CachePadded<Tally>,
    /// Set once its thread runs.
    pub(in crate::engine) thread: OnceLock<OsThread>,
    unparker: parking::Unparker,
}

impl Worker {
    pub(super) fn new(timed: bool) -> (Arc<Self>, parking::Parker) {
        let (parker, unparker) = parking::pair();
        (Arc::new(Self { tally: CachePadded::new(Tally::new(timed)), thread: OnceLock::new(), unparker }), parker)
    }
}

impl Wake for Worker {
    fn wake(self: Arc<Self>) {
        self.unparker.unpark();
    }
}

/// A worker, as its own thread sees it.
pub(super) struct Shift<'a> {
    engine: &'a Arc<Engine>,
    worker: Arc<Worker>,
    parker: parking::Parker,
    awake: Awake,
    cursor: Cursor,
    finished: u64,
    finished_at_search: u64,
    /// The end of the keep-alive, and `finished` when it was set.
    idle_until: Option<(Deadline, u64)>,
}

enum Next {
    Take(TaskRef),
    LookAgain,
    Leave,
}

impl<'a> Shift<'a> {
    pub(super) fn new(engine: &'a Arc<Engine>, worker: Arc<Worker>, parker: parking::Parker) -> Self {
        worker.thread.get_or_init(OsThread::current);
        Self {
            engine,
            worker,
            parker,
            awake: Awake::Working,
            cursor: Cursor::default(),
            finished: 0,
            finished_at_search: 0,
            idle_until: None,
        }
    }

    pub(super) fn work(mut self, mut first_call: Option<Claim>) {
        let engine = self.engine;
        let seat =
            Seat::new(Arc::new(Host { engine: engine.clone(), role: Role::Placed, outer: None }), TaskId::default());
        seat.within(|| {
            while let Some(mut claim) = first_call.take().or_else(|| self.next_call()) {
                seat.task.set(claim.id());
                engine.run(&mut claim);
                self.finished += 1;
                conclude(claim, Some(&seat), |progress| self.worker.tally.write(self.finished, progress));
                if engine.alerts.call_finished().has(Alert::ROOM_WANTED) {
                    engine.lock().offer_room();
                }
            }
        });
        self.stop_searching();
        waiting::reconsider_deadlocks(engine);
    }

    #[inline]
    fn next_call(&mut self) -> Option<Claim> {
        loop {
            let task = match self.receive().or_else(|| self.search()) {
                Some(task) => task,
                None => match self.look_under_lock() {
                    Next::Take(task) => task,
                    Next::LookAgain => continue,
                    Next::Leave => return None,
                },
            };
            if let Some(claim) = task.claim() {
                self.worker.tally.begin(self.finished, claim.origin());
                self.stop_searching();
                return Some(claim);
            }
        }
    }

    #[inline]
    fn receive(&mut self) -> Option<TaskRef> {
        // Asked after seeing the call, so that one made after `pause()` cannot slip through.
        let may_take = || !self.engine.alerts.get().has(Alert::CHANNEL_OFF_LIMITS);
        self.engine.channel.try_recv(&mut self.cursor, may_take)
    }

    #[inline(never)]
    fn search(&mut self) -> Option<TaskRef> {
        let engine = self.engine;
        if engine.alerts.get().has(Alert::CHANNEL_OFF_LIMITS) {
            return None;
        }
        engine.wakeups.search(&mut self.awake);
        let mut spin =
            Spin::after_batch_of(self.finished - std::mem::replace(&mut self.finished_at_search, self.finished));
        std::iter::from_fn(|| spin.pause().then(|| self.receive())).flatten().next()
    }

    #[inline]
    fn stop_searching(&mut self) {
        let engine = self.engine;
        let has_calls = || engine.channel.len() > 0 || engine.alerts.get().has(Alert::FRONT);
        if engine.wakeups.stop_searching(&mut self.awake, has_calls) {
            engine.wake_a_worker();
        }
    }

    #[cold]
    fn look_under_lock(&mut self) -> Next {
        let engine = self.engine;
        let mut state = engine.lock();
        let surplus = state.has_surplus_workers();
        if !surplus
            && !state.is_halted()
            && let Some(task) = state.front.pop_front()
        {
            return Next::Take(task);
        }
        let deadline = self.keep_alive_deadline(&state);
        if !(surplus || state.is_closed() || deadline.has_passed()) {
            self.sleep(state, deadline);
            return Next::LookAgain;
        }
        engine.channel.revoke();
        // A resume starts workers for whatever waits.
        if surplus || state.paused || state.load().waiting == 0 {
            state.remove_worker(&self.worker);
            return Next::Leave;
        }
        // That call is on its way into the queue or out of it, which takes no time to speak of.
        drop(state);
        std::thread::yield_now();
        Next::LookAgain
    }

    fn keep_alive_deadline(&mut self, state: &Locked<'_>) -> Deadline {
        let config = &state.config;
        if !config.allow_core_thread_timeout && state.workers.len() <= config.core_size + state.absences.places {
            self.idle_until = None;
            return Deadline::Never;
        }
        // A wake-up that brings no work does not restart the wait; a shorter keep-alive cuts it.
        let fresh = Deadline::after(config.keep_alive);
        let running = self.idle_until.filter(|(_, finished)| *finished == self.finished);
        let deadline = running.map_or(fresh, |(deadline, _)| deadline.min(fresh));
        self.idle_until = Some((deadline, self.finished));
        deadline
    }

    fn sleep(&mut self, mut state: Locked<'_>, deadline: Deadline) {
        let (engine, halted) = (self.engine, state.is_halted());
        let sleeper = (self.worker.clone(), &mut self.awake);
        if !engine.wakeups.try_sleep(&mut state.sleepers, sleeper, || !halted && engine.channel.len() > 0) {
            // The call's sender may need this core to finish writing it.
            drop(state);
            std::thread::yield_now();
            return;
        }
        drop(state);
        if !park_until(&self.parker, deadline) {
            let is_us = |sleeper: &Arc<Worker>| Arc::ptr_eq(sleeper, &self.worker);
            let woke_ourselves = engine.wakeups.wake_where(&mut engine.lock().sleepers, is_us).is_some();
            if !woke_ourselves {
                self.parker.park();
            }
        }
    }
}
