//! A remote task's body, when it runs in this process.

use std::sync::Arc;

use crate::admission;
use crate::context::Context;
use crate::current::{CurrentTask, remote_waits};
use crate::engine::Engine;
use crate::error_view::ViewError;
use crate::executor::Executor;
use crate::handle::TaskHandle;
use crate::refusal::Refusal;
use crate::retry::CallPolicy;
use crate::setup::Site;
use crate::shape::{ResultFuture, ReturnShape, result_closure};
use crate::task::{self, CallOptions, Claim, JoinRef, TaskRef};

/// Who waits for a delivered call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiter {
    /// It may be a task that holds a slot of this executor, in any process. So the call may borrow such a slot.
    MayBeTask,
    /// Nobody who needs the executor.
    Other,
}

/// A remote task's body that is ready to run in this process, bypassing the executor's usual admission.
pub struct Work<'a, T, E> {
    engine: &'a Arc<Engine>,
    cell: (TaskRef, JoinRef<Result<T, E>>),
}

impl<'a, T: Send + 'static, E: Send + 'static> Work<'a, T, E> {
    /// Prepares a closure, whose return type has the shape `S`.
    pub fn plain<S: ReturnShape<R, Value = T, Error = E>, R: 'static>(
        executor: &'a Executor,
        site: &'static Site,
        body: impl FnOnce() -> R + Send + 'static,
        view: impl ViewError<E>,
    ) -> Self {
        let engine = executor.engine();
        Self { engine, cell: task::new_plain(site.origin(), engine.id(), result_closure::<S, R>(body), view) }
    }

    /// Prepares a future, whose output has the shape `S`.
    pub fn future<S: ReturnShape<R, Value = T, Error = E>, R>(
        executor: &'a Executor,
        site: &'static Site,
        body: impl Future<Output = R> + Send + 'static,
        view: impl ViewError<E>,
    ) -> Self {
        let engine = executor.engine();
        Self { engine, cell: task::new_async(site.origin(), engine.id(), ResultFuture::<S, _>::new(body), view) }
    }

    /// Queues a call that came from a broker, whatever the capacity, also during a drain. `policy` must have no retry.
    pub fn deliver(self, policy: &'static CallPolicy, earlier_attempts: u32, waiter: Waiter) -> TaskHandle<T, E> {
        let (engine, call) = (self.engine, &self.cell.0);
        call.set_options(CallOptions::after_attempts(policy, earlier_attempts));
        let borrower = (waiter == Waiter::MayBeTask).then(|| call.clone());
        let handle = CurrentTask::run_as_library(|| self.start(None, admission::call_past_bound));
        borrower.into_iter().for_each(|call| remote_waits::add_borrower(engine.id(), call));
        handle
    }

    /// Runs a call that a broker refused, as `CallerRuns` does.
    pub fn run_on_caller(self) -> TaskHandle<T, E> {
        let context = Context::capture(self.cell.0.origin(), self.engine.name());
        self.start(context, admission::run_on_caller)
    }

    fn start(self, context: Option<Context>, start: fn(&Arc<Engine>, Claim)) -> TaskHandle<T, E> {
        let Self { engine, cell: (task, call) } = self;
        if let Some(claim) = task.claim().and_then(|claim| admission::attach_context(engine, context, claim)) {
            start(engine, claim);
        }
        TaskHandle::new(call)
    }
}

/// Takes a delivered call out of the queue again. Returns false if it has begun. It is not counted or reported.
pub fn recall<T, E>(executor: &Executor, handle: &TaskHandle<T, E>) -> bool {
    let engine = executor.engine();
    let claim = handle.share_call().and_then(|call| engine.update(|state| state.remove(&call)));
    let Some(mut claim) = claim else { return false };
    claim.fail(Refusal::Cancelled.into_error(engine.name()));
    claim.publish();
    true
}
