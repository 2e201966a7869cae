//! A handle that something outside the process resolves.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::activity::ActivityGuard;
use crate::context::Context;
use crate::current::CurrentTask;
use crate::engine::Engine;
use crate::error::{TaskError, TaskErrorKind};
use crate::error_view::{ErrorView, ViewError};
use crate::executor::Executor;
use crate::failure::{FailureDetail, Reporter, TaskFailure};
use crate::handle::TaskHandle;
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::setup::Site;
use crate::shape::{SendShape, result_closure};
use crate::sys::lock;
use crate::task::{self, Claim, ConfirmState, CurrentCall, Report, Stage, TaskRef};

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
            reporter: executor.engine().outcomes().reporter().clone(),
            origin: site.origin(),
            detail,
            context: Context::default(),
        }
    }

    /// Runs the handler. If that drains or exits, it does not wait for the call's own `activity`.
    pub fn report(self, activity: &ActivityGuard) {
        let Self { reporter, origin, detail, mut context } = self;
        let mut report = Some(Report { reporter, within_handler: false, origin, detail });
        let mut deliver = || report.take().into_iter().for_each(Report::deliver);
        CurrentTask::run_as_library(|| {
            CurrentTask::run_as_activity(&activity.0, || drop(context.around(&mut deliver)))
        });
        context.close();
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
    let (task, call) = task::new_plain(site.origin(), engine.id(), result_closure::<S, R>(body), view);
    if let Some(context) = Context::capture(site.origin(), engine.name()) {
        task.set_context(context);
    }
    task.set_confirm_state(ConfirmState::Unconfirmed);
    let promise = PromiseRef(task.clone());
    (Resolver { engine, origin: site.origin(), claim: task.claim(), value }, promise, TaskHandle::new(call))
}

/// A handle that has ended as `OutcomeUnknown`, which is neither counted nor reported.
pub fn without_outcome<T: Send + 'static, E: Send + 'static>(
    site: &'static Site,
    reason: &'static str,
) -> TaskHandle<T, E> {
    fn view_any<E: 'static>(error: &E) -> ErrorView<'_> {
        ErrorView::of_any(error)
    }
    let body = || -> Result<T, E> { unreachable!("the call fails first") };
    let (task, call) = task::new_plain(site.origin(), ExecutorId(0), body, view_any::<E>);
    let mut claim = task.claim().expect("nobody else knows of the call");
    claim.fail(TaskError::new(TaskErrorKind::OutcomeUnknown, &site.executor().into(), reason));
    claim.publish();
    TaskHandle::new(call)
}

impl PromiseRef {
    /// The broker has stored the call.
    pub fn confirm(&self) {
        self.0.set_confirm_state(ConfirmState::Confirmed);
    }

    /// Whether the handle still exists.
    pub fn is_awaited(&self) -> bool {
        self.0.has_handle()
    }
}

impl<R> Resolver<R> {
    /// Passes on what became of a call that reached the broker. It is not counted or reported.
    pub fn answer(mut self, outcome: Result<R, TaskError>) {
        let Some(mut claim) = self.claim.take() else { return };
        claim.set_confirm_state(ConfirmState::Confirmed);
        match outcome {
            Ok(value) => {
                *lock(&self.value) = Some(value);
                claim.take_context().into_iter().for_each(Context::close);
                claim
                    .step(Waker::noop(), &CurrentCall::default())
                    .unwrap_or_else(|_| unreachable!("the body only moves the value"));
                if claim.stage() == Stage::ErrOutput {
                    claim.set_failed_on(self.engine.outcomes().reporter());
                }
            }
            Err(error) => claim.fail(error),
        }
        claim.publish();
    }

    /// The call is not known to have reached the broker. This may run the failure handler.
    pub fn fail(mut self, error: TaskError) {
        if let Some(claim) = self.claim.take() {
            self.refuse(claim, error);
        }
    }

    /// As `fail`, for a thread that must not run the handler. If the handle is gone, this returns the report.
    pub fn fail_without_reporting(mut self, error: TaskError) -> Option<Unreported> {
        let claim = self.claim.take()?;
        // Only ending the call shows whether the handle is gone, so a report made meanwhile is captured.
        // A handle that is dropped after this function returns reports on its own thread, as usual.
        let captured = Arc::new(Mutex::new(Some(Vec::new())));
        let (shared, reporter, origin) = (captured.clone(), self.engine.outcomes().reporter().clone(), self.origin);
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
        let interceptor = Reporter { executor: self.engine.name().clone(), handler: Arc::new(intercept) };
        self.engine.outcomes().refuse_with(claim, error, &Arc::new(interceptor));
        lock(&captured).take()?.pop()
    }

    fn refuse(&self, claim: Claim, error: TaskError) {
        self.engine.outcomes().refuse_with(claim, error, self.engine.outcomes().reporter());
    }
}

impl<R> Drop for Resolver<R> {
    fn drop(&mut self) {
        let Some(mut claim) = self.claim.take() else { return };
        let reason = "the process stopped waiting for the call's outcome";
        let error = TaskError::new(TaskErrorKind::OutcomeUnknown, self.engine.name(), reason);
        match claim.confirm_state() {
            ConfirmState::Confirmed => {
                claim.fail(error);
                claim.publish();
            }
            ConfirmState::Unconfirmed | ConfirmState::Local => self.refuse(claim, error),
        }
    }
}
