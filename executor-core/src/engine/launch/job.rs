//! A call that has been handed over, and has not begun.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::guest::Visit;
use crate::engine::Engine;
use crate::engine::run::Refusal;
use crate::engine::seat::Role;
use crate::task::BodyKind;

/// A call, as an [adapter](crate::ExecutorBuilder::adapter) passes it to a foreign executor.
/// Dropping it resolves the call as [`Unavailable`](crate::TaskErrorKind::Unavailable).
pub struct Job {
    /// The executor and the call's key in `handed_over`, until the job is used.
    entry: Option<(Arc<Engine>, usize)>,
    kind: BodyKind,
}

impl Job {
    pub(super) fn new(engine: &Arc<Engine>, key: usize, kind: BodyKind) -> Self {
        Self { entry: Some((engine.clone(), key)), kind }
    }

    pub(super) fn kind(&self) -> BodyKind {
        self.kind
    }

    /// Runs the call on this thread, unless it has been cancelled. It never panics.
    pub fn run(self) {
        if let Some(visit) = self.begin() {
            visit.run_seated();
        }
    }

    pub(super) fn run_on_caller(self) {
        if let Some(visit) = self.begin() {
            visit.run_on_caller();
        }
    }

    pub(super) fn begin(mut self) -> Option<Visit> {
        let (engine, key) = self.entry.take()?;
        let mut state = engine.lock();
        let task = state.handed_over.remove(key);
        if state.is_halted() {
            let position = state.returned_jobs.min(state.front.len());
            state.front.insert(position, task);
            state.returned_jobs += 1;
            return None;
        }
        if let Some(claim) = state.depart(task) {
            return Some(state.admit_guest(&engine, claim, Role::Placed));
        }
        drop(state);
        engine.dispatch_backlog();
        None
    }

    pub(super) fn fail(mut self, reason: String) {
        self.give_up(reason.into());
    }

    fn give_up(&mut self, reason: Cow<'static, str>) {
        let Some((engine, key)) = self.entry.take() else { return };
        let mut state = engine.lock();
        let task = state.handed_over.remove(key);
        let claim = state.depart(task);
        state.offer_room();
        let _until_reported = state.hold(&engine);
        drop(state);
        if let Some(claim) = claim {
            engine.refuse(claim, Refusal::Unavailable(reason));
        }
        engine.dispatch_backlog();
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.give_up("the call was dropped by the executor or thread that was to run it".into());
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Job")
    }
}
