//! A worker that already counts, and whose thread may yet fail to start.

use std::sync::Arc;

use super::worker::WorkerThread;
use crate::backend::threads::{NoThread, ThreadSpawner, ThreadWork};
use crate::engine::{Engine, Phase, State, WorkerStats};
use crate::refusal::Refusal;
use crate::run::abandon_queue;
use crate::task::Claim;

#[must_use = "the worker counts until it is started and leaves"]
pub(super) struct PendingWorker {
    engine: Arc<Engine>,
    stats: Arc<WorkerStats>,
    first_call: Option<Claim>,
}

impl PendingWorker {
    pub(super) fn add(engine: &Arc<Engine>, state: &mut State, first_call: Option<Claim>) -> Self {
        Self { engine: engine.clone(), stats: state.add_worker(first_call.as_ref()), first_call }
    }

    /// Gives the first call back if there is no thread, and the call can be offered to other workers.
    pub(super) fn start(self, spawner: &Arc<ThreadSpawner>) -> Option<Claim> {
        let NoThread { mut work, reason } = spawner.spawn(self).err()?;
        let (engine, first_call) = (work.engine.clone(), work.first_call.take());
        if work.remove(&reason) {
            return first_call;
        }
        engine.refuse(first_call?, Refusal::Unavailable(reason.into()));
        None
    }

    /// Takes the worker off the books. Returns whether another one lives.
    fn remove(self, reason: &str) -> bool {
        let Self { engine, stats, first_call } = self;
        let others_live = engine.update(|state| {
            state.remove_worker(&stats);
            // The call's caller has been told that it is accepted.
            first_call.into_iter().for_each(|claim| state.queue_mut().push_front(claim));
            state.slots().workers() > 0
        });
        let no_thread = Refusal::Unavailable(reason.to_owned().into());
        abandon_queue(&engine, &no_thread, |state| state.slots().workers() == 0 && !state.is_paused());
        abandon_queue(&engine, &Refusal::Abandoned, |state| state.phase() >= Phase::Stopped);
        others_live
    }
}

impl ThreadWork for PendingWorker {
    fn run(self) {
        WorkerThread::new(&self.engine, self.stats).run(self.first_call);
    }

    fn abandon(self, reason: String) {
        self.remove(&reason);
    }
}
