//! Adding workers, and coping when a thread cannot be had.

use std::sync::Arc;
use std::time::Duration;

use super::worker::{Shift, Worker};
use crate::engine::run::Refusal;
use crate::engine::state::{Locked, Phase};
use crate::engine::threads::NoThread;
use crate::engine::{Engine, waiting};
use crate::sys::park::Deadline;
use crate::task::Claim;

/// After a failure, a pool that still has a worker waits this long before it tries again.
const SPAWN_BACKOFF: Duration = Duration::from_millis(250);

/// A worker that already counts, but has no thread yet.
pub(in crate::engine) struct Recruit {
    engine: Arc<Engine>,
    /// Taken when the thread begins.
    worker: Option<(Arc<Worker>, parking::Parker)>,
    first_call: Option<Claim>,
}

impl Recruit {
    /// Gives the first call back if it has to look for another place.
    pub(in crate::engine) fn start(self) -> Option<Claim> {
        let engine = self.engine.clone();
        let NoThread { mut cargo, reason } = engine.spawn(self, Self::work).err()?;
        let first_call = cargo.first_call.take();
        let refusal = Refusal::Unavailable(reason.into());
        if cargo.dismiss(&refusal) {
            return first_call;
        }
        engine.refuse(first_call?, refusal);
        None
    }

    fn work(mut self) {
        if let Some((worker, parker)) = self.worker.take() {
            Shift::new(&self.engine, worker, parker).work(self.first_call.take());
        }
    }

    /// Takes the worker off the books. Returns whether another one lives.
    fn dismiss(&mut self, refusal: &Refusal) -> bool {
        let Some((worker, _)) = self.worker.take() else { return true };
        let mut state = self.engine.lock_exclusively();
        state.remove_worker(&worker);
        state.no_spawn_until = Some(Deadline::after(SPAWN_BACKOFF));
        if let Some(claim) = self.first_call.take() {
            // Its caller has been told that it is accepted.
            state.admitted_directly += 1;
            state.front.push_front(claim.unclaim(self.engine.id));
            state.wake_one_worker();
        }
        let others_live = !state.workers.is_empty();
        drop(state);
        self.engine.abandon_queue(refusal, |state| state.workers.is_empty() && !state.paused);
        self.engine.abandon_queue(&Refusal::Abandoned, |state| state.phase == Phase::Stopped);
        waiting::reconsider_deadlocks(&self.engine);
        others_live
    }
}

impl Drop for Recruit {
    fn drop(&mut self) {
        if self.worker.is_some() {
            self.dismiss(&Refusal::Unavailable(self.engine.note_body_not_run().into()));
        }
    }
}

impl Engine {
    /// Counts a thread whose factory claimed success and dropped its body. Returns the reason.
    pub(in crate::engine) fn note_body_not_run(&self) -> &'static str {
        self.outcomes.count_spawn_failure();
        "the thread factory's thread did not run its body"
    }

    /// Starts the workers that the waiting calls would have started, had they come now.
    pub(in crate::engine) fn staff(self: &Arc<Self>) {
        self.recruit_while(|state| {
            let load = state.load();
            let unserved = load.waiting.saturating_sub(load.free);
            unserved > 0 && (state.lacks_core_workers() || state.config.grow_first || unserved > state.queue_limit())
        });
    }

    pub(in crate::engine) fn prestart(self: &Arc<Self>) {
        if let Some(carriers) = self.carriers() {
            return carriers.prestart();
        }
        self.recruit_while(|state| {
            state.config.prestart && !state.is_closed() && state.workers.len() < state.config.core_size
        });
    }

    fn recruit_while(self: &Arc<Self>, is_needed: impl Fn(&Locked<'_>) -> bool) {
        let mut attempts = 0;
        loop {
            let mut state = self.lock_exclusively();
            // Without any worker there is no back-off, so failures must end the loop too.
            let failed = attempts > 0 && state.workers.is_empty();
            if failed || !state.may_recruit() || !is_needed(&state) {
                return;
            }
            let recruit = state.recruit(self, None);
            drop(state);
            recruit.start();
            attempts += 1;
        }
    }
}

impl Locked<'_> {
    pub(in crate::engine) fn may_recruit(&self) -> bool {
        let may_try = || self.workers.is_empty() || self.no_spawn_until.is_none_or(Deadline::has_passed);
        self.engine.is_pool() && self.workers.len() < self.max_places() && !self.is_halted() && may_try()
    }

    /// Even a pool with no core needs one worker for its queue.
    pub(in crate::engine) fn lacks_core_workers(&self) -> bool {
        self.workers.len() < self.config.core_size.max(1) + self.absences.places
    }

    /// `first_call`, which must have been admitted, counts as running from now on.
    pub(in crate::engine) fn recruit(&mut self, engine: &Arc<Engine>, first_call: Option<Claim>) -> Recruit {
        let (worker, parker) = Worker::new(engine.timed);
        if let Some(claim) = &first_call {
            worker.tally.begin(0, claim.origin());
        }
        self.workers.push(worker.clone());
        self.offer_room();
        Recruit { engine: engine.clone(), worker: Some((worker, parker)), first_call }
    }

    /// The permits must have been revoked.
    pub(super) fn remove_worker(&mut self, worker: &Arc<Worker>) {
        if worker.thread.get().is_some() {
            self.largest_pool_size = self.largest_pool_size.max(self.workers.len());
        }
        self.workers.retain(|other| !Arc::ptr_eq(other, worker));
        let (finished, progress) = worker.tally.read();
        self.completed += finished;
        self.departed += finished + u64::from(progress == crate::engine::run::Progress::Running);
        self.offer_room();
    }
}
