//! How a function finds its executor and its policy, and hands its call over.

use super::registry::Registry;
use super::site::Site;
use super::{lookup, scope};
use crate::admission;
use crate::context::{Context, is_captured};
use crate::error::TaskError;
use crate::executor::Executor;
use crate::failure::Reporter;
use crate::retry::CallPolicy;
use crate::task::{Arrival, TaskRef};

impl Site {
    /// The policy of this thread's calls. `None` if those are refused.
    #[inline]
    pub fn policy(&self) -> Option<&'static CallPolicy> {
        self.cached_policy().or_else(|| self.look_up_policy())
    }

    #[cold]
    fn look_up_policy(&self) -> Option<&'static CallPolicy> {
        let read = |registry: &Registry| Ok(self.read_policy(&**registry.external_settings()));
        let policy = lookup::with_registry(self.executor(), || self.describe_call(), read).ok()?.ok()?;
        Some(if scope::in_test_scope() { policy } else { self.cache_policy(policy) })
    }

    fn describe_call(&self) -> String {
        format!("a call to {}", self.origin())
    }

    /// The executor that this thread's calls go to.
    ///
    /// # Errors
    /// `Unavailable`, with the reason.
    pub fn resolve(&self) -> Result<Executor, TaskError> {
        let executor = lookup::look_up(self.executor(), || self.describe_call())?;
        if !scope::in_test_scope() {
            self.cache(&executor);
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
            Err(_) if is_captured() => admission::refuse_stray(&self.executor().into(), claim),
            Err(error) => {
                if let Some(context) = Context::capture(self.origin(), self.executor()) {
                    claim.set_context(context);
                }
                claim.refuse(error, &Reporter { executor: self.executor().into(), handler: scope::handler() }.into());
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
