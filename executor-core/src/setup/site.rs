//! An `#[async_task]` function, and what its expansion calls.

use std::panic::Location;

use once_cell::sync::OnceCell;

use super::{lookup, scope};
use crate::admission;
use crate::context::{Context, Inherited};
use crate::error::TaskError;
use crate::error_view::ViewError;
use crate::executor::Executor;
use crate::failure::Reporter;
use crate::handle::TaskHandle;
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::shape::{ResultFuture, SendShape, result_closure};
use crate::task::{self, Arrival, BodyKind, TaskRef};

/// The static that the attribute declares in each `#[async_task]` function.
pub struct Site {
    origin: Origin,
    executor: &'static str,
    body: BodyKind,
    /// Holds only the process's executor. A test scope's executor is never cached, since other tests share this static.
    cache: OnceCell<Executor>,
}

impl Site {
    /// `function` gives the type name of an item nested in the function.
    pub const fn new(
        function: fn() -> &'static str,
        executor: &'static str,
        location: &'static Location<'static>,
        body: BodyKind,
    ) -> Self {
        Self { origin: Origin { nested_item: function, location }, executor, body, cache: OnceCell::new() }
    }

    /// The function's path.
    pub fn function(&self) -> &'static str {
        self.origin.function()
    }

    /// The function's file and line.
    pub fn location(&self) -> &'static Location<'static> {
        self.origin.location
    }

    /// The executor's name.
    pub fn executor(&self) -> &'static str {
        self.executor
    }

    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    pub(super) fn body(&self) -> BodyKind {
        self.body
    }

    #[inline]
    fn cached(&self) -> Option<&Executor> {
        self.cache.get().filter(|_| Inherited::current().scope.is_none())
    }

    /// The executor that this thread's calls go to.
    ///
    /// # Errors
    /// `Unavailable`, with the reason.
    pub fn resolve(&self) -> Result<Executor, TaskError> {
        let executor = lookup::look_up(self.executor, || format!("a call to {}", self.origin))?;
        if !scope::in_test_scope() {
            self.cache.get_or_init(|| executor.clone());
        }
        Ok(executor)
    }

    #[cold]
    fn dispatch_uncached(&self, task: TaskRef) {
        let claim = task.claim().expect("nobody else knows of the call");
        match self.resolve() {
            Ok(executor) => {
                claim.assign(executor.engine().id(), Arrival::Early);
                admission::call(executor.engine(), claim.unclaim());
            }
            Err(error) => {
                if let Some(context) = Context::capture(self.origin, self.executor) {
                    claim.set_context(context);
                }
                claim.refuse(error, &Reporter { executor: self.executor.into(), handler: scope::handler() }.into());
            }
        }
    }

    #[inline]
    fn dispatch(&self, executor: Option<&Executor>, task: TaskRef) {
        match executor {
            Some(executor) => admission::call(executor.engine(), task),
            None => self.dispatch_uncached(task),
        }
    }
}

#[inline]
fn id_of(executor: Option<&Executor>) -> ExecutorId {
    executor.map_or(ExecutorId(0), |executor| executor.engine().id())
}

/// Calls a plain function, whose return type has the shape `S`.
#[inline]
pub fn call<S, R, F, V>(site: &'static Site, body: F, view: V) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    R: 'static,
    F: FnOnce() -> R + Send + 'static,
    V: ViewError<S::Error>,
{
    let executor = site.cached();
    let (task, call) = task::new_plain(site.origin, id_of(executor), result_closure::<S, R>(body), view);
    site.dispatch(executor, task);
    TaskHandle::new(call)
}

/// Calls an `async fn`, whose return type has the shape `S`.
#[inline]
pub fn call_async<S, R, F, V>(site: &'static Site, body: F, view: V) -> TaskHandle<S::Value, S::Error>
where
    S: SendShape<R>,
    F: Future<Output = R> + Send + 'static,
    V: ViewError<S::Error>,
{
    let executor = site.cached();
    let (task, call) = task::new_async(site.origin, id_of(executor), ResultFuture::<S, F>::new(body), view);
    site.dispatch(executor, task);
    TaskHandle::new(call)
}
