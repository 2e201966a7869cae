//! An `#[async_task]` function.

use std::panic::Location;

use once_cell::sync::OnceCell;

use super::entries::ExternalSettings;
use super::registry::Registry;
use super::site_options::{OptionReader, SiteOptions};
use super::{lookup, scope};
use crate::admission;
use crate::context::{Context, Inherited};
use crate::error::TaskError;
use crate::executor::Executor;
use crate::failure::Reporter;
use crate::origin::Origin;
use crate::retry::CallPolicy;
use crate::task::{Arrival, BodyKind, TaskRef};

/// The static that the attribute declares in each `#[async_task]` function.
pub struct Site {
    origin: Origin,
    executor: &'static str,
    body: BodyKind,
    /// Holds only the process's executor. A test scope's executor is never cached, since other tests share this static.
    cache: OnceCell<Executor>,
    options: Option<&'static SiteOptions>,
    /// Like `cache`, it holds only what the process's settings make of the options.
    policy: OnceCell<&'static CallPolicy>,
}

impl Site {
    /// `function` gives the type name of an item nested in the function.
    pub const fn new(
        function: fn() -> &'static str,
        executor: &'static str,
        location: &'static Location<'static>,
        body: BodyKind,
        options: Option<&'static SiteOptions>,
    ) -> Self {
        Self {
            origin: Origin { nested_item: function, location },
            executor,
            body,
            cache: OnceCell::new(),
            options,
            policy: OnceCell::new(),
        }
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

    pub(super) fn read_policy(&self, settings: &dyn ExternalSettings) -> Result<&'static CallPolicy, Vec<String>> {
        self.options
            .map_or(Ok(CallPolicy::NONE), |options| OptionReader::new(settings, self.executor).call_policy(options))
    }

    /// The policy of this thread's calls. `None` if those are refused.
    #[inline]
    pub(super) fn policy(&self) -> Option<&'static CallPolicy> {
        self.policy.get().copied().filter(|_| Inherited::current().scope.is_none()).or_else(|| self.look_up_policy())
    }

    #[cold]
    fn look_up_policy(&self) -> Option<&'static CallPolicy> {
        let read = |registry: &Registry| Ok(self.read_policy(&**registry.external_settings()));
        let policy = lookup::with_registry(self.executor, || self.describe_call(), read).ok()?.ok()?;
        Some(if scope::in_test_scope() { policy } else { self.policy.get_or_init(|| policy) })
    }

    fn describe_call(&self) -> String {
        format!("a call to {}", self.origin)
    }

    #[inline]
    pub(super) fn cached(&self) -> Option<&Executor> {
        self.cache.get().filter(|_| Inherited::current().scope.is_none())
    }

    /// The executor that this thread's calls go to.
    ///
    /// # Errors
    /// `Unavailable`, with the reason.
    pub fn resolve(&self) -> Result<Executor, TaskError> {
        let executor = lookup::look_up(self.executor, || self.describe_call())?;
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
    pub(super) fn dispatch(&self, executor: Option<&Executor>, task: TaskRef) {
        match executor {
            Some(executor) => admission::call(executor.engine(), task),
            None => self.dispatch_uncached(task),
        }
    }
}
