//! Calls that run in another process, on the same handle, failure and shutdown path as ours.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use crate::engine::{self, Engine, Refusal};
use crate::error::{TaskError, TaskErrorKind};
use crate::executor::Executor;
use crate::handle::TaskHandle;
use crate::setup::Site;
use crate::support::lock;
use crate::task::{self, Claim, Context, ErrView};

/// An error of any kind, in `executor`'s name.
pub fn task_error(executor: &Executor, kind: TaskErrorKind, reason: impl Into<Cow<'static, str>>) -> TaskError {
    TaskError::new(kind, executor.engine().name(), reason)
}

/// Keeps an executor from counting as idle, so that every drain waits.
pub struct Hold(#[expect(dead_code, reason = "it acts when dropped")] engine::Hold);

/// Begins work that is subject to the rules for a new call. `None` if it is too late for one,
/// which means `ShutDown`. During a signal drain it may never return.
pub fn hold(executor: &Executor) -> Option<Hold> {
    executor.engine().hold_for_new_call().map(Hold)
}

/// Ends a call from outside. Dropping it ends the call as `OutcomeUnknown`.
pub struct Resolver<R> {
    engine: Arc<Engine>,
    claim: Option<Claim>,
    value: Arc<Mutex<Option<R>>>,
}

/// A handle that counts as running until its resolver ends it. It holds up no drain.
pub fn promise<R, I>(executor: &Executor, site: &'static Site, inspect: I) -> (Resolver<R>, TaskHandle<R>)
where
    R: Send + 'static,
    I: Fn(&R) -> Option<ErrView<'_>> + Copy + Send + Sync + 'static,
{
    let (engine, value) = (executor.engine().clone(), Arc::new(Mutex::new(None)));
    let delivered = value.clone();
    let body = move || lock(&delivered).take().expect("the resolver puts it there first");
    let (task, receipt) = task::new_plain(site.origin(), engine.id, body, inspect);
    if let Some(context) = Context::capture() {
        task.set_context(context);
    }
    (Resolver { engine, claim: task.claim(), value }, TaskHandle::new(receipt))
}

impl<R> Resolver<R> {
    /// The body returned `value`.
    pub fn resolve(mut self, value: R) {
        *lock(&self.value) = Some(value);
        if let Some(mut claim) = self.claim.take() {
            self.engine.run(&mut claim);
            self.engine.count_completed_elsewhere();
        }
    }

    /// The call has no result.
    pub fn fail(mut self, error: TaskError) {
        if let Some(claim) = self.claim.take() {
            self.engine.refuse_with(claim, error);
        }
    }

    /// The executor is shut down.
    pub fn refuse_as_shut_down(mut self) {
        if let Some(claim) = self.claim.take() {
            self.engine.refuse(claim, Refusal::ShutDown);
        }
    }

    /// Whether the handle still exists.
    pub fn is_awaited(&self) -> bool {
        self.claim.as_ref().is_some_and(|claim| claim.has_receipt())
    }
}

impl<R> Drop for Resolver<R> {
    fn drop(&mut self) {
        if let Some(claim) = self.claim.take() {
            let error =
                TaskError::new(TaskErrorKind::OutcomeUnknown, self.engine.name(), "no word of the call's outcome came");
            self.engine.refuse_with(claim, error);
        }
    }
}
