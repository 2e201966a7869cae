//! What the expansion of `#[async_task]` calls.

use super::site::Site;
use crate::error_view::ViewError;
use crate::executor::Executor;
use crate::handle::TaskHandle;
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::retry::{CallPolicy, Retrying};
use crate::shape::{ResultFuture, ResultShape, SendShape, result_closure};
use crate::task::{self, BodyKind, CallOptions, JoinRef, Key, TaskRef};

/// A function's [`Site`], with whatever one call adds to it.
pub trait CallSite {
    /// The function.
    fn site(&self) -> &'static Site;

    /// `None` for a function without options, whose calls then pay nothing for them.
    fn into_options(self) -> Option<WithOptions>;
}

impl CallSite for &'static Site {
    #[inline(always)]
    fn site(&self) -> &'static Site {
        self
    }

    #[inline(always)]
    fn into_options(self) -> Option<WithOptions> {
        None
    }
}

/// A call to a function that has `retry`, `timeout` or `key`.
pub struct WithOptions {
    site: &'static Site,
    key: Option<Key>,
    /// It takes the place of the policy that the function's attribute gives.
    policy: Option<&'static CallPolicy>,
}

impl WithOptions {
    /// A call under the function's own policy.
    #[inline]
    pub fn new(site: &'static Site, key: Option<Key>) -> Self {
        Self { site, key, policy: None }
    }

    /// A call under a policy from the executor's settings.
    pub fn with_policy(site: &'static Site, key: Option<Key>, policy: &'static CallPolicy) -> Self {
        Self { site, key, policy: Some(policy) }
    }

    /// If the options have a fault, so has the executor, and the call is refused.
    fn attach_to(self, task: &TaskRef) {
        if let Some(policy) = self.policy.or_else(|| self.site.policy()) {
            task.set_options(CallOptions::new(policy, self.key));
        }
    }
}

impl CallSite for WithOptions {
    #[inline]
    fn site(&self) -> &'static Site {
        self.site
    }

    #[inline]
    fn into_options(self) -> Option<WithOptions> {
        Some(self)
    }
}

#[inline(always)]
fn dispatch<T, E>(
    call_site: impl CallSite,
    new_cell: impl FnOnce(Origin, ExecutorId) -> (TaskRef, JoinRef<Result<T, E>>),
) -> TaskHandle<T, E> {
    let site = call_site.site();
    let executor = site.cached();
    let (task, call) = new_cell(site.origin(), executor.map(Executor::engine).map_or(ExecutorId(0), |it| it.id()));
    if let Some(options) = call_site.into_options() {
        options.attach_to(&task);
    }
    site.dispatch(executor, task);
    TaskHandle::new(call)
}

/// Calls a plain function, whose return type has the shape `S`.
#[inline]
pub fn call<S, R, F, V>(site: impl CallSite, body: F, view: V) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    R: 'static,
    F: FnOnce() -> R + Send + 'static,
    V: ViewError<S::Error>,
{
    dispatch(site, |origin, executor| task::new_plain(origin, executor, result_closure::<S, R>(body), view))
}

/// Calls an `async fn`, whose return type has the shape `S`.
#[inline]
pub fn call_async<S, R, F, V>(site: impl CallSite, body: F, view: V) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    F: Future<Output = R> + Send + 'static,
    V: ViewError<S::Error>,
{
    dispatch(site, |origin, executor| task::new_async(origin, executor, ResultFuture::<S, F>::new(body), view))
}

/// As [`call`], for a function with `retry`. An error is retried if `when` accepts it.
#[inline]
pub fn call_retrying<S, R, F, V>(
    site: WithOptions,
    body: F,
    view: V,
    when: fn(&S::Error) -> bool,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    R: 'static,
    F: FnOnce() -> R + Clone + Send + 'static,
    V: ViewError<S::Error>,
{
    let start = move || std::future::ready(S::into_result(body()));
    let body = Retrying::<ResultShape, _, _, _>::new(start, when);
    dispatch(site, |origin, executor| task::new_retryable(origin, executor, BodyKind::Plain, body, view))
}

/// As [`call_retrying`], for an `async fn`. Each attempt's future comes from a clone of `start`.
#[inline]
pub fn call_retrying_async<S, R, F, A, V>(
    site: WithOptions,
    start: F,
    view: V,
    when: fn(&S::Error) -> bool,
) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    F: FnOnce() -> A + Clone + Send + 'static,
    A: Future<Output = R> + Send + 'static,
    V: ViewError<S::Error>,
{
    let body = Retrying::<S, _, _, _>::new(move || Box::pin(start()), when);
    dispatch(site, |origin, executor| task::new_retryable(origin, executor, BodyKind::Async, body, view))
}
