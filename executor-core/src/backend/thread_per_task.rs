//! Starts a thread for each call.

use std::sync::Arc;

use super::job::Job;
use super::launcher::Launch;
use super::threads::{NoThread, ThreadSpawner, ThreadWork};
use crate::engine::State;

pub(super) struct ThreadPerTask(pub(super) Arc<ThreadSpawner>);

impl Launch for ThreadPerTask {
    fn launch(&self, job: Job) {
        if let Err(NoThread { work, reason }) = self.0.spawn(job) {
            work.abandon(reason);
        }
    }

    fn threads(&self, state: &State) -> (usize, usize) {
        (state.active_and_queued(state.load()).0, state.slots().largest())
    }
}
