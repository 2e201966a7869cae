//! A call that runs anywhere but on a pool's worker.

use std::sync::Arc;

use super::body::{conclude, run_to_end};
use crate::current::{CurrentTask, ThreadUse};
use crate::engine::{CallFrame, Engine, Lender, Progress, Role, RunKey, State};
use crate::error::{TaskError, TaskErrorKind};
use crate::sys::os::OsThread;
use crate::sys::runtime;
use crate::task::{BodyKind, Claim};

/// It keeps the call on the executor's books from its start to its end. If it is dropped before
/// the body has ended, the call fails as `Unavailable`.
pub(crate) struct RunGuard {
    engine: Arc<Engine>,
    frame: Arc<CallFrame>,
    key: RunKey,
    claim: Option<Claim>,
    lender: Option<Arc<dyn Lender>>,
}

impl RunGuard {
    /// The guard must leave the [`Engine::update`] in which it is made.
    pub(crate) fn begin(
        engine: &Arc<Engine>,
        state: &mut State,
        claim: Claim,
        frame: CallFrame,
        thread: Option<OsThread>,
    ) -> Self {
        let key = state.begin_call(&claim, &frame, thread);
        Self { engine: engine.clone(), frame: frame.into(), key, claim: Some(claim), lender: None }
    }

    pub(crate) fn lent_by(mut self, lender: Arc<dyn Lender>) -> Self {
        self.lender = Some(lender);
        self
    }

    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    pub(crate) fn parts(&mut self) -> (&Engine, &mut Claim) {
        (&self.engine, self.claim.as_mut().expect("the claim is present until the call is concluded"))
    }

    /// The task as which the call runs.
    pub(crate) fn task(&self, thread: ThreadUse) -> CurrentTask {
        let task = CurrentTask::new(&self.engine, self.frame.clone(), thread);
        self.claim.iter().for_each(|claim| task.begin(claim));
        task
    }

    /// Tells the books which thread runs the call, so that the exit can see if that thread is stuck.
    pub(crate) fn attach_to_this_thread(&self) {
        self.engine.update(|state| state.attach_to_this_thread(&self.key));
    }

    /// Runs the call on a thread that has nothing else to do. `on_release` runs when its slot is free.
    pub(crate) fn run(mut self, on_release: impl FnOnce() + Send) {
        self.on_this_thread(|guard| {
            let task = guard.task(ThreadUse::Exclusive);
            task.enter(|| {
                guard.run_body(&task);
                guard.conclude(&task, on_release);
            });
        });
    }

    /// Runs the call in the stack of its caller.
    pub(crate) fn run_on_caller(mut self) {
        let arrival = self.parts().1.arrival();
        let mut task = CurrentTask::on_caller(&self.engine, self.frame.clone(), arrival);
        let borrowed = &mut task;
        self.on_this_thread(move |guard| borrowed.enter(|| guard.run_body(borrowed)));
        task.enter(|| self.conclude(&task, || ()));
    }

    /// If `work` needs a helper thread and gets none, the body is still there when the call is concluded.
    fn on_this_thread(&mut self, work: impl FnOnce(&mut Self) + Send) {
        let helper = (self.parts().1.kind() == BodyKind::Async).then(|| self.engine.name().clone());
        runtime::run_blocking_body(helper.as_deref(), || work(self));
    }

    fn run_body(&mut self, task: &CurrentTask) {
        let (engine, claim) = self.parts();
        run_to_end(engine, claim, task);
    }

    /// Publishes the outcome, and passes the slot on.
    pub(crate) fn conclude(&mut self, task: &CurrentTask, on_release: impl FnOnce()) {
        let Some(mut claim) = self.claim.take() else { return };
        if claim.has_body() {
            let reason = "the task was dropped unfinished: it had no thread, or nothing could wake it";
            claim.fail(TaskError::new(TaskErrorKind::Unavailable, self.engine.name(), reason));
            self.engine.outcomes().note_failure(&mut claim);
        }
        let (id, mut on_release, mut has_backlog) = (claim.id(), Some(on_release), false);
        conclude(claim, task, |progress: Progress| {
            has_backlog = self.engine.update(|state| {
                state.advance_call(&self.key, progress);
                state.queue().has_entries()
            });
            if let Some(on_release) = on_release.take() {
                on_release();
                self.lender.iter().for_each(|lender| lender.take_back(id));
            }
        });
        if let Some(lender) = self.lender.take() {
            lender.lend_next();
        }
        if has_backlog && self.frame.role == Role::Slot {
            self.engine.backend().dispatch(&self.engine);
        }
    }
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        if self.claim.is_some() {
            let task = self.task(CurrentTask::thread_use());
            task.enter(|| self.conclude(&task, || ()));
        }
    }
}
