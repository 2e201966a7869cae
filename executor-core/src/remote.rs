//! Calls that run in another process, on the same handle, failure and shutdown path as ours.
//!
//! A call is counted and reported once: by its caller if it never reached the broker, and
//! otherwise by the process that runs it, since its caller may be gone by then.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use crate::context::Context;
use crate::engine::{self, Engine, Refusal, as_drainer};
use crate::error::{TaskError, TaskErrorKind};
use crate::error_view::ViewError;
use crate::executor::Executor;
use crate::failure::{FailureDetail, Reporter, TaskFailure};
use crate::handle::TaskHandle;
use crate::origin::Origin;
use crate::setup::Site;
use crate::shape::{ResultFuture, ReturnShape, SendShape, result_closure};
use crate::sys::lock;
use crate::task::{self, Claim, Custody, Receipt, Report, Stage, TaskRef};

/// An error of any kind, in `executor`'s name.
pub fn task_error(executor: &Executor, kind: TaskErrorKind, reason: impl Into<Cow<'static, str>>) -> TaskError {
    TaskError::new(kind, executor.engine().name(), reason)
}

/// A failure that has not been given to the handler yet.
pub struct Unreported {
    reporter: Arc<Reporter>,
    origin: Origin,
    detail: FailureDetail,
    /// Holds the caller's span, in which the failure is reported.
    context: Context,
}

impl Unreported {
    /// For a call that has no handle in this process.
    pub fn new(executor: &Executor, site: &'static Site, detail: FailureDetail) -> Self {
        Self {
            reporter: executor.engine().reporter.clone(),
            origin: site.origin(),
            detail,
            context: Context::default(),
        }
    }

    /// Runs the handler. If that drains or exits, it does not wait for the call's own `hold`.
    pub fn report(self, hold: &Hold) {
        let Self { reporter, origin, detail, mut context } = self;
        let mut report = Some(Report { reporter, within_handler: false, origin, detail });
        let mut deliver = || report.take().into_iter().for_each(Report::deliver);
        hold.0.cover(|| drop(as_drainer(|| context.around(&mut deliver))));
        context.close();
    }
}

/// How many calls `executor` can run at once: none while it is paused or shut down.
pub fn open_places(executor: &Executor) -> usize {
    executor.engine().open_places()
}

/// Keeps an executor from counting as idle, so that every drain waits.
pub struct Hold(engine::Hold);

/// Begins work under the rules for a new call. `None` means that the executor takes no more calls, so
/// the call must end as `ShutDown`. During a signal's drain this function may never return.
pub fn hold(executor: &Executor) -> Option<Hold> {
    executor.engine().hold_for_new_call().map(Hold)
}

/// As [`hold`], for a call that came from a broker. A drain still admits it.
pub fn hold_for_delivery(executor: &Executor) -> Option<Hold> {
    as_drainer(|| hold(executor))
}

/// As [`hold`], for the work that follows a running body. It is never refused, since that body is already counted.
pub fn hold_after_body(executor: &Executor) -> Hold {
    Hold(executor.engine().hold_for_sequel())
}

/// A remote task's body that is ready to run in this process, bypassing the executor's usual admission.
pub struct Work<'a, T, E> {
    engine: &'a Arc<Engine>,
    cell: (TaskRef, Receipt<Result<T, E>>),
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
        Self { engine, cell: task::new_plain(site.origin(), engine.id, result_closure::<S, R>(body), view) }
    }

    /// Prepares a future, whose output has the shape `S`.
    pub fn future<S: ReturnShape<R, Value = T, Error = E>, R>(
        executor: &'a Executor,
        site: &'static Site,
        body: impl Future<Output = R> + Send + 'static,
        view: impl ViewError<E>,
    ) -> Self {
        let engine = executor.engine();
        Self { engine, cell: task::new_async(site.origin(), engine.id, ResultFuture::<S, _>::new(body), view) }
    }

    /// Queues a call that came from a broker, whatever the capacity, also during a drain.
    pub fn deliver(self) -> TaskHandle<T, E> {
        as_drainer(|| self.engine.call_past_capacity(self.cell.0));
        TaskHandle::new(self.cell.1)
    }

    /// Runs a call that a broker refused, as `CallerRuns` does.
    pub fn run_on_caller(self) -> TaskHandle<T, E> {
        self.engine.call_on_caller(self.cell.0);
        TaskHandle::new(self.cell.1)
    }
}

/// Ends a call from outside. Dropping it ends the call as `OutcomeUnknown`.
pub struct Resolver<R> {
    engine: Arc<Engine>,
    origin: Origin,
    claim: Option<Claim>,
    value: Arc<Mutex<Option<R>>>,
}

/// A view of a promised call that does not depend on its result's type.
#[derive(Clone)]
pub struct PromiseRef(TaskRef);

/// Makes a handle whose call counts as running until the resolver ends it. A drain does not wait for the call.
///
/// The resolver takes the body's return type `R`, as the wire carries it.
pub fn promise<S: SendShape<R>, R: Send + 'static>(
    executor: &Executor,
    site: &'static Site,
    view: impl ViewError<S::Error>,
) -> (Resolver<R>, PromiseRef, TaskHandle<S::Value, S::Error>) {
    let (engine, value) = (executor.engine().clone(), Arc::new(Mutex::new(None)));
    let delivered = value.clone();
    let body = move || lock(&delivered).take().expect("the resolver puts it there first");
    let (task, receipt) = task::new_plain(site.origin(), engine.id, result_closure::<S, R>(body), view);
    if let Some(context) = Context::capture(site.origin(), engine.name()) {
        task.set_context(context);
    }
    task.set_custody(Custody::Unconfirmed);
    let promise = PromiseRef(task.clone());
    (Resolver { engine, origin: site.origin(), claim: task.claim(), value }, promise, TaskHandle::new(receipt))
}

impl PromiseRef {
    /// The broker has stored the call.
    pub fn confirm(&self) {
        self.0.set_custody(Custody::Confirmed);
    }

    /// Whether the handle still exists.
    pub fn is_awaited(&self) -> bool {
        self.0.has_receipt()
    }
}

impl<R> Resolver<R> {
    /// Passes on what became of a call that reached the broker. It is not counted or reported.
    pub fn answer(mut self, outcome: Result<R, TaskError>) {
        let Some(mut claim) = self.claim.take() else { return };
        claim.set_custody(Custody::Confirmed);
        match outcome {
            Ok(value) => {
                *lock(&self.value) = Some(value);
                claim.take_context().into_iter().for_each(Context::close);
                claim.step(Waker::noop()).unwrap_or_else(|_| unreachable!("the body only moves the value"));
                if claim.stage() == Stage::ErrOutput {
                    // The worker has reported the error. This reporter only gives the handle its executor's name.
                    let silent = Reporter { executor: self.engine.name().clone(), handler: Arc::new(drop) };
                    claim.report_if_unread(&Arc::new(silent));
                }
            }
            Err(error) => claim.fail(error),
        }
    }

    /// The call is not known to have reached the broker. This may run the failure handler.
    pub fn fail(mut self, error: TaskError) {
        if let Some(claim) = self.claim.take() {
            as_drainer(|| self.engine.refuse_with(claim, error, &self.engine.reporter));
        }
    }

    /// As `fail`, for a thread that must not run the handler. If the handle is gone, this returns the report.
    pub fn fail_without_reporting(mut self, error: TaskError) -> Option<Unreported> {
        let claim = self.claim.take()?;
        // Only ending the call shows whether the handle is gone, so a report made meanwhile is captured.
        // A handle that is dropped after this function returns reports on its own thread, as usual.
        let captured = Arc::new(Mutex::new(Some(Vec::new())));
        let (shared, reporter, origin) = (captured.clone(), self.engine.reporter.clone(), self.origin);
        let intercept = move |failure: TaskFailure| {
            if let Some(captured) = lock(&shared).as_mut() {
                let context = Context::current();
                return captured.push(Unreported {
                    reporter: reporter.clone(),
                    origin,
                    detail: failure.detail,
                    context,
                });
            }
            (reporter.handler)(failure);
        };
        let interceptor = Reporter { executor: self.engine.reporter.executor.clone(), handler: Arc::new(intercept) };
        self.engine.refuse_with(claim, error, &Arc::new(interceptor));
        lock(&captured).take()?.pop()
    }

    /// The executor is shut down.
    pub fn refuse_as_shut_down(mut self) {
        if let Some(claim) = self.claim.take() {
            self.engine.refuse(claim, Refusal::ShutDown);
        }
    }
}

impl<R> Drop for Resolver<R> {
    fn drop(&mut self) {
        let Some(mut claim) = self.claim.take() else { return };
        let reason = "the process stopped waiting for the call's outcome";
        let error = TaskError::new(TaskErrorKind::OutcomeUnknown, self.engine.name(), reason);
        match claim.custody() {
            Custody::Confirmed => claim.fail(error),
            Custody::Unconfirmed | Custody::Local => self.engine.refuse_with(claim, error, &self.engine.reporter),
        }
    }
}
