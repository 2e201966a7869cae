//! What the kinds of executor share that have no workers, and hand each call over as a [`Job`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::job::Job;
use super::stand_in::StandInThreads;
use super::threads::ThreadSpawner;
use crate::engine::{Admitted, Backend, Engine, Loan, NotAdmitted, Request, StandIn, State, ThreadStats};
use crate::task::{Claim, TaskRef};

/// The one thing in which these kinds differ.
pub(super) trait Launch: Send + Sync {
    /// Whether a new call begins ahead of those that an earlier pause held up.
    const OVERTAKES_QUEUE: bool = false;

    fn launch(&self, job: Job);

    /// How many threads the executor has, and the most that it has had.
    fn threads(&self, _state: &State) -> (usize, usize) {
        (0, 0)
    }
}

pub(super) struct Launcher<L> {
    launch: L,
    spawner: Arc<ThreadSpawner>,
    stand_ins: StandInThreads,
    /// Whether some thread is in `dispatch`. It changes only under the executor's lock.
    is_dispatching: AtomicBool,
}

impl<L> Launcher<L> {
    pub(super) fn new(launch: L, spawner: Arc<ThreadSpawner>) -> Self {
        Self { launch, stand_ins: StandInThreads::new(spawner.clone()), spawner, is_dispatching: false.into() }
    }
}

fn has_free_slot(state: &State) -> bool {
    let reserved = state.queue().reservations();
    let is_within_rate = reserved < state.deferred().starts_left();
    !state.is_halted() && is_within_rate && reserved + state.slots().held_off_worker() < state.max_slots()
}

impl<L: Launch> Backend for Launcher<L> {
    fn offer(&self, engine: &Arc<Engine>, claim: Claim, request: Request) -> Result<Option<Claim>, NotAdmitted> {
        let (job, evicted) = engine.update(|state| {
            let Admitted { claim, evicted, .. } = state.admit(claim, request, false)?;
            let Some(claim) = claim else { return Ok((None, evicted)) };
            if has_free_slot(state) && (L::OVERTAKES_QUEUE || !state.queue().has_entries()) {
                let reservation = state.queue_mut().push_reserved(claim);
                return Ok((Some(Job::new(engine, state, reservation)), evicted));
            }
            state.queue_mut().push(claim, 0);
            Ok((None, evicted))
        })?;
        job.map_or_else(|| self.dispatch(engine), |job| self.launch.launch(job));
        Ok(evicted)
    }

    /// One thread at a time does this for all. A job may end at once and come back here, and a
    /// long queue would then overflow the stack.
    fn dispatch(&self, engine: &Arc<Engine>) {
        let mut is_ours = false;
        while let Some(job) = engine.update(|state| {
            is_ours = is_ours || !self.is_dispatching.swap(true, Relaxed);
            let reservation = (is_ours && has_free_slot(state)).then(|| state.queue_mut().reserve_oldest()).flatten();
            if is_ours && reservation.is_none() {
                self.is_dispatching.store(false, Relaxed);
            }
            reservation.map(|reservation| Job::new(engine, state, reservation))
        }) {
            self.launch.launch(job);
        }
    }

    fn start_stand_in(&self, engine: &Arc<Engine>, task: &TaskRef, loan: Loan) -> StandIn {
        self.stand_ins.start(engine, task, loan)
    }

    fn thread_stats(&self, state: &State) -> ThreadStats {
        let (threads, largest) = self.launch.threads(state);
        ThreadStats { threads, largest, spawn_failures: self.spawner.failures() }
    }

    fn terminate(&self) {
        self.stand_ins.terminate();
    }
}
