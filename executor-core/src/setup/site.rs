//! An `#[async_task]` function.

use std::panic::Location;

use once_cell::sync::OnceCell;

use super::entries::ExternalSettings;
use super::site_options::{OptionReader, SiteOptions};
use crate::context::Inherited;
use crate::executor::Executor;
use crate::origin::Origin;
use crate::retry::CallPolicy;
use crate::task::BodyKind;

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

    /// Whether the function is an `async fn`.
    pub fn body(&self) -> BodyKind {
        self.body
    }

    /// Whether the attribute has `retry`, `timeout` or `key`.
    pub fn has_options(&self) -> bool {
        self.options.is_some()
    }

    /// Whether the attribute has `key`.
    pub fn has_key(&self) -> bool {
        self.options.is_some_and(|options| options.has_key)
    }

    pub(super) fn read_policy(&self, settings: &dyn ExternalSettings) -> Result<&'static CallPolicy, Vec<String>> {
        self.options
            .map_or(Ok(CallPolicy::NONE), |options| OptionReader::new(settings, self.executor).call_policy(options))
    }

    #[inline]
    pub(super) fn cached(&self) -> Option<&Executor> {
        self.cache.get().filter(|_| Inherited::current().scope.is_none())
    }

    pub(super) fn cache(&self, executor: &Executor) {
        self.cache.get_or_init(|| executor.clone());
    }

    #[inline]
    pub(super) fn cached_policy(&self) -> Option<&'static CallPolicy> {
        self.policy.get().copied().filter(|_| Inherited::current().scope.is_none())
    }

    pub(super) fn cache_policy(&self, policy: &'static CallPolicy) -> &'static CallPolicy {
        self.policy.get_or_init(|| policy)
    }
}
