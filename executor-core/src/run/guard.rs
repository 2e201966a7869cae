//! A call that runs anywhere but on a pool's worker.

use std::sync::Arc;
use std::time::Duration;

use super::body::{conclude, end_attempt, hold_for_retry, run_to_end};
use crate::current::{self, CurrentTask, ThreadUse};
use crate::engine::{CallFrame, Engine, Lender, Progress, Role, RunKey, State};
use crate::error::{TaskError, TaskErrorKind};
use crate::sys::os::OsThread;
use crate::sys::park::Deadline;
use crate::sys::runtime;
use crate::task::{BodyKind, Claim, Stage};
use crate::virtual_time;

/// How often a caller that waits for its own retry looks whether the executor has stopped.
const RECHECK_INTERVAL: Duration = Duration::from_millis(100);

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
        self.on_this_thread(move |guard| borrowed.enter(|| guard.run_attempts_on_caller(borrowed)));
        task.enter(|| self.conclude(&task, || ()));
    }

    /// An inline executor has no thread for a later attempt, so its caller sits out the pauses.
    fn run_attempts_on_caller(&mut self, task: &CurrentTask) {
        self.run_body(task);
        let is_inline = self.frame.role == Role::Slot;
        let (engine, claim) = self.parts();
        while is_inline && claim.stage() == Stage::AttemptFailed {
            let pause = claim.options().and_then(|options| options.next_pause());
            if pause.inspect(|pause| end_attempt(claim, *pause)).is_some_and(|pause| sit_out(engine, pause)) {
                run_to_end(engine, claim, task);
            } else {
                engine.outcomes().give_up(claim);
            }
        }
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
        if claim.stage() == Stage::AttemptFailed {
            let id = claim.id();
            match hold_for_retry(&self.engine, claim, task, |state| state.advance_call(&self.key, Progress::Idle)) {
                Err(given_up) => claim = given_up,
                Ok(()) => {
                    on_release();
                    self.lender.iter().for_each(|lender| lender.take_back(id));
                    return self.pass_slot_on(true);
                }
            }
        }
        if claim.has_body() {
            let reason = "the task was dropped unfinished: it had no thread, or nothing could wake it";
            claim.fail(TaskError::new(TaskErrorKind::Unavailable, self.engine.name(), reason));
            self.engine.outcomes().note_failure(&mut claim);
        }
        let (id, mut on_release, mut has_backlog) = (claim.id(), Some(on_release), false);
        conclude(&self.engine, claim, task, |progress: Progress| {
            has_backlog = self.engine.update(|state| {
                state.advance_call(&self.key, progress);
                state.queue().has_entries()
            });
            if let Some(on_release) = on_release.take() {
                on_release();
                self.lender.iter().for_each(|lender| lender.take_back(id));
            }
        });
        self.pass_slot_on(has_backlog);
    }

    fn pass_slot_on(&mut self, has_backlog: bool) {
        if let Some(lender) = self.lender.take() {
            lender.lend_next();
        }
        if has_backlog && self.frame.role == Role::Slot {
            self.engine.backend().dispatch(&self.engine);
        }
    }
}

/// False if the executor stops, or begins a drain that would not wait so long.
fn sit_out(engine: &Engine, pause: Duration) -> bool {
    let clock = engine.read(|state| state.deferred().clock().clone());
    let end = clock.now() + pause;
    while engine.read(|state| state.may_retry_after(pause)) {
        engine.scope().into_iter().for_each(|scope| virtual_time::skip_to(scope, end));
        if clock.now() >= end {
            return true;
        }
        current::wait(clock.deadline(end).min(Deadline::after(RECHECK_INTERVAL)), |_| false);
    }
    false
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        if self.claim.is_some() {
            let task = self.task(CurrentTask::thread_use());
            task.enter(|| self.conclude(&task, || ()));
        }
    }
}
