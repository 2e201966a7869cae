//! A remote task's body, when it runs in this process.

use std::sync::Arc;

use crate::admission;
use crate::context::Context;
use crate::current::CurrentTask;
use crate::engine::Engine;
use crate::error_view::ViewError;
use crate::executor::Executor;
use crate::handle::TaskHandle;
use crate::setup::Site;
use crate::shape::{ResultFuture, ReturnShape, result_closure};
use crate::task::{self, CallOptions, Claim, JoinRef, TaskRef};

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

    /// Queues a call that came from a broker, whatever the capacity, also during a drain.
    pub fn deliver(self, earlier_attempts: u32) -> TaskHandle<T, E> {
        self.cell.0.set_options(CallOptions::after_attempts(earlier_attempts));
        CurrentTask::run_as_library(|| self.start(None, admission::call_past_bound))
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
