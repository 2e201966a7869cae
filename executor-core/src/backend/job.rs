//! A call that has been handed over, and has not begun.

use std::fmt;
use std::sync::Arc;

use super::threads::ThreadWork;
use crate::current::CurrentTask;
use crate::engine::{Activity, ActivityGuard, CallFrame, Engine, Role, State};
use crate::queue::Reservation;
use crate::refusal::Refusal;
use crate::run::RunGuard;
use crate::sys::os::OsThread;
use crate::task::BodyKind;

/// A call, as an [adapter](crate::ExecutorBuilder::adapter) passes it to a foreign executor.
/// Dropping it resolves the call as [`Unavailable`](crate::TaskErrorKind::Unavailable).
pub struct Job {
    /// It is present until the job is used.
    reservation: Option<(Arc<Engine>, Reservation)>,
    kind: BodyKind,
}

impl Job {
    /// The job must leave the [`Engine::update`] in which it is made.
    pub(super) fn new(engine: &Arc<Engine>, state: &State, reservation: Reservation) -> Self {
        let kind = state.queue().reserved_call(&reservation).kind();
        Self { reservation: Some((engine.clone(), reservation)), kind }
    }

    pub(super) fn kind(&self) -> BodyKind {
        self.kind
    }

    /// Runs the call on this thread, unless it has been cancelled. It never panics.
    pub fn run(self) {
        if let Some(guard) = self.begin(Some(OsThread::current())) {
            guard.run(|| ());
        }
    }

    /// `None` if the call has been cancelled, or has gone back to the queue for a pause.
    pub(super) fn begin(mut self, thread: Option<OsThread>) -> Option<RunGuard> {
        let (engine, reservation) = self.reservation.take()?;
        let frame = CallFrame::new(engine.id(), Role::Slot, CurrentTask::frame());
        let guard = engine.update(|state| {
            if !state.may_start() {
                state.queue_mut().put_back(reservation);
                return None;
            }
            let claim = state.queue_mut().redeem(reservation)?;
            Some(RunGuard::begin(&engine, state, claim, frame, thread))
        });
        if guard.is_none() {
            engine.backend().dispatch(&engine);
        }
        guard
    }

    fn fail(&mut self, reason: String) {
        let Some((engine, reservation)) = self.reservation.take() else { return };
        let failed = engine.update(|state| {
            let claim = state.queue_mut().redeem(reservation)?;
            Some((ActivityGuard::begin(&engine, state, Activity::Reporting, claim.arrival()), claim))
        });
        if let Some((reporting, claim)) = failed {
            let refuse = || engine.refuse(claim, Refusal::Unavailable(reason.into()));
            CurrentTask::run_as_activity(&reporting, refuse);
        }
        engine.backend().dispatch(&engine);
    }
}

impl ThreadWork for Job {
    fn run(self) {
        Self::run(self);
    }

    fn abandon(mut self, reason: String) {
        self.fail(reason);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.reservation.is_some() {
            self.fail("the call was dropped by the executor or thread that was to run it".into());
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Job")
    }
}
