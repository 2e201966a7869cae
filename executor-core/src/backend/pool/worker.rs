//! A worker's loop: take a call, run it, search, sleep, leave.

use std::sync::Arc;

use crate::current::{CurrentTask, ThreadUse};
use crate::engine::{CallFrame, Engine, Progress, Role, State, WorkerStats};
use crate::queue::Injector;
use crate::run::{conclude, hold_for_retry, run_to_end};
use crate::sync::shim::{Spin, yield_to_sender};
use crate::sync::{Cursor, Sleeper, WorkerFlags};
use crate::sys::park::Deadline;
use crate::task::{Arrival, Claim, Stage, TaskRef};

pub(super) struct WorkerThread<'a> {
    engine: &'a Arc<Engine>,
    injector: &'a Injector,
    stats: Arc<WorkerStats>,
    sleeper: Sleeper,
    cursor: Cursor,
    finished: u64,
    finished_at_search: u64,
    /// The end of the keep-alive, and `finished` when it was set.
    idle_until: Option<(Deadline, u64)>,
}

/// What a worker decides under the lock.
enum Next {
    Run(Claim),
    Sleep(Deadline),
    /// A call is on its way into the queue or out of it, which takes only a moment.
    LookAgain,
    Leave,
}

impl<'a> WorkerThread<'a> {
    pub(super) fn new(engine: &'a Arc<Engine>, stats: Arc<WorkerStats>) -> Self {
        stats.attach_to_this_thread();
        Self {
            engine,
            injector: engine.injector(),
            stats,
            sleeper: Sleeper::new(),
            cursor: Cursor::default(),
            finished: 0,
            finished_at_search: 0,
            idle_until: None,
        }
    }

    pub(super) fn run(mut self, mut first_call: Option<Claim>) {
        let frame = CallFrame::new(self.engine.id(), Role::Slot, None);
        let task = CurrentTask::new(self.engine, frame.into(), ThreadUse::Exclusive);
        task.enter(|| {
            while let Some(mut claim) = first_call.take().or_else(|| self.next_call()) {
                task.begin(&claim);
                run_to_end(self.engine, &mut claim, &task);
                self.finish_call(claim, &task);
            }
        });
    }

    #[inline]
    pub(super) fn finish_call(&mut self, mut claim: Claim, task: &CurrentTask) {
        self.finished += 1;
        let arrival: Arrival = claim.arrival();
        let record = |progress: Progress| self.stats.write(self.finished, progress, arrival);
        if claim.stage() == Stage::AttemptFailed {
            let Err(given_up) = hold_for_retry(self.engine, claim, task, |_| record(Progress::Idle)) else { return };
            claim = given_up;
        }
        conclude(self.engine, claim, task, record);
        if self.injector.flags().get_after_call().has(WorkerFlags::ROOM_WANTED) {
            self.engine.update(|_| ());
        }
    }

    /// Waits for a call, and records it as running. `None` once the worker has left the pool.
    #[inline]
    pub(super) fn next_call(&mut self) -> Option<Claim> {
        let next = loop {
            if let Some(entry) = self.injector.try_pop(&mut self.cursor).or_else(|| self.search()) {
                let Some(claim) = entry.claim() else { continue };
                break Some(self.begin(claim));
            }
            match self.decide() {
                Next::Run(claim) => break Some(claim),
                Next::Sleep(deadline) => self.injector.idle().sleep(&self.sleeper, deadline),
                Next::LookAgain => yield_to_sender(),
                Next::Leave => break None,
            }
        };
        self.injector.stop_searching(&mut self.sleeper);
        next
    }

    #[inline]
    fn begin(&self, claim: Claim) -> Claim {
        self.stats.begin(self.finished, claim.origin(), claim.arrival());
        claim
    }

    #[inline(never)]
    fn search(&mut self) -> Option<TaskRef> {
        if self.injector.is_locked() {
            return None;
        }
        self.injector.idle().start_searching(&mut self.sleeper);
        let batch = self.finished - std::mem::replace(&mut self.finished_at_search, self.finished);
        let mut spin = Spin::after_batch_of(batch);
        std::iter::from_fn(|| spin.pause().then(|| self.injector.try_pop(&mut self.cursor))).flatten().next()
    }

    #[cold]
    fn decide(&mut self) -> Next {
        self.engine.update(|state| {
            let (is_surplus, may_start) = (state.has_surplus_workers(), state.may_start());
            if !is_surplus
                && may_start
                && let Some(claim) = state.queue_mut().pop_for_worker()
            {
                state.note_start();
                return Next::Run(self.begin(claim));
            }
            let deadline = self.keep_alive_deadline(state);
            if is_surplus || state.is_closed() || deadline.has_passed() {
                return if state.try_retire_worker(&self.stats) { Next::Leave } else { Next::LookAgain };
            }
            let has_calls = || may_start && self.injector.has_entries();
            if self.injector.idle().prepare_to_sleep(&mut self.sleeper, has_calls) {
                Next::Sleep(deadline)
            } else {
                Next::LookAgain
            }
        })
    }

    fn keep_alive_deadline(&mut self, state: &State) -> Deadline {
        let (config, slots) = (state.config(), state.slots());
        if !config.allow_core_thread_timeout && slots.workers() <= config.core_size + slots.excused_slots() {
            self.idle_until = None;
            return Deadline::Never;
        }
        // A wake-up that brings no work does not restart the wait, but a shorter keep-alive cuts it.
        let fresh = Deadline::after(config.keep_alive);
        let running = self.idle_until.filter(|(_, finished)| *finished == self.finished);
        let deadline = running.map_or(fresh, |(deadline, _)| deadline.min(fresh));
        self.idle_until = Some((deadline, self.finished));
        deadline
    }
}
