//! The thread pool: workers that fetch calls from the queue, and the rules for adding them.

#[cfg(all(test, offhand_loom))]
mod models;
mod pending_worker;
mod worker;

use std::sync::Arc;

use pending_worker::PendingWorker;

use super::stand_in::StandInThreads;
use super::threads::ThreadSpawner;
use crate::engine::{Admitted, Backend, Engine, Load, Loan, NotAdmitted, Request, StandIn, State, ThreadStats};
use crate::task::{Claim, TaskRef};

pub(super) struct Pool {
    spawner: Arc<ThreadSpawner>,
    stand_ins: StandInThreads,
}

impl Pool {
    pub(super) fn new(spawner: Arc<ThreadSpawner>) -> Self {
        Self { stand_ins: StandInThreads::new(spawner.clone()), spawner }
    }

    fn spawn_workers_while(&self, engine: &Arc<Engine>, is_needed: impl Fn(&State) -> bool) {
        let mut has_tried = false;
        while let Some(worker) = engine.update(|state| {
            state.queue().revoke_permits();
            // Without any worker there is no back-off, so a failure has to end the loop.
            let has_failed = has_tried && state.slots().workers() == 0;
            (!has_failed && self.can_add_worker(state) && is_needed(state))
                .then(|| PendingWorker::add(engine, state, None))
        }) {
            worker.start(&self.spawner);
            has_tried = true;
        }
    }
}

/// Even a pool with no core needs one worker for its queue.
fn lacks_core_workers(state: &State) -> bool {
    state.slots().workers() < state.config().core_size.max(1) + state.slots().excused_slots()
}

/// Spring's order is a core worker, then the queue, then a surplus worker.
fn prefers_new_worker(state: &State, load: Load) -> bool {
    lacks_core_workers(state) || state.config().grow_first && load.free <= load.waiting || state.room(load) == 0
}

/// How many calls after this one would surely be queued too.
fn spare_permits(state: &State, load: Load) -> usize {
    if !state.may_grant_permits() || lacks_core_workers(state) {
        return 0;
    }
    let would_grow = state.config().grow_first && state.slots().workers() < state.max_slots();
    let room = if would_grow { load.free.saturating_sub(load.waiting) } else { state.room(load) };
    room.saturating_sub(1)
}

impl Backend for Pool {
    fn offer(&self, engine: &Arc<Engine>, mut claim: Claim, request: Request) -> Result<Option<Claim>, NotAdmitted> {
        loop {
            let (worker, evicted) = engine.update(|state| {
                let can_add_worker = self.can_add_worker(state);
                let Admitted { claim, load, evicted } = state.admit(claim, request, can_add_worker)?;
                let Some(claim) = claim else { return Ok((None, evicted)) };
                let adds_worker = can_add_worker && prefers_new_worker(state, load);
                // A call that has its key's turn, or needs one of the rate limit's, must not leave the executor's hands.
                if adds_worker && claim.key().is_none() && !state.deferred().is_rate_limited() {
                    return Ok((Some(PendingWorker::add(engine, state, Some(claim))), evicted));
                }
                let permits = spare_permits(state, load);
                state.queue_mut().push(claim, permits);
                Ok((adds_worker.then(|| PendingWorker::add(engine, state, None)), evicted))
            })?;
            match worker.and_then(|worker| worker.start(&self.spawner)) {
                Some(unstarted) => claim = unstarted,
                None => return Ok(evicted),
            }
        }
    }

    /// Starts the workers that the waiting calls would have started, had they come now.
    fn dispatch(&self, engine: &Arc<Engine>) {
        self.spawn_workers_while(engine, |state| {
            let load = state.load();
            let unserved = load.waiting.saturating_sub(load.free);
            unserved > 0
                && !state.is_throttled()
                && (lacks_core_workers(state) || state.config().grow_first || unserved > state.queue_limit())
        });
    }

    fn start_stand_in(&self, engine: &Arc<Engine>, task: &TaskRef, loan: Loan) -> StandIn {
        self.stand_ins.start(engine, task, loan)
    }

    fn thread_stats(&self, state: &State) -> ThreadStats {
        let slots = state.slots();
        ThreadStats { threads: slots.workers(), largest: slots.largest(), spawn_failures: self.spawner.failures() }
    }

    fn terminate(&self) {
        self.stand_ins.terminate();
    }

    fn can_add_worker(&self, state: &State) -> bool {
        let workers = state.slots().workers();
        workers < state.max_slots() && !state.is_halted() && (workers == 0 || !self.spawner.has_just_failed())
    }

    fn prestart(&self, engine: &Arc<Engine>) {
        self.spawn_workers_while(engine, |state| {
            state.config().prestart && !state.is_closed() && state.slots().workers() < state.config().core_size
        });
    }
}
