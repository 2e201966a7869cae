//! Gives a caller its executor: from its test scope if it is in one, and otherwise from the process.

use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::cite;
use super::registry::Registry;
use super::scope;
use super::startup::registry;
use crate::context::Inherited;
use crate::error::{TaskError, TaskErrorKind};
use crate::executor::{Executor, ExecutorBuilder, SetupError};

/// Finds the executor called `name`. `first_user` describes the caller, in case this look-up starts the executors.
pub(super) fn look_up(name: &str, first_user: impl FnOnce() -> String) -> Result<Executor, TaskError> {
    let is_real = !scope::in_test_scope();
    with_registry(name, first_user, |registry| {
        if is_real { registry.get_for_call(name) } else { registry.get(name) }.cloned()
    })
}

/// Calls `look` with the registry in which this thread's calls would find the executor called `name`.
pub(super) fn with_registry<T>(
    name: &str,
    first_user: impl FnOnce() -> String,
    look: impl FnOnce(&Registry) -> Result<T, TaskError>,
) -> Result<T, TaskError> {
    if scope::in_test_scope() {
        let has_ended = || TaskError::new(TaskErrorKind::ShutDown, &name.into(), "the call's test scope has ended");
        return look(&*scope::current().ok_or_else(has_ended)?);
    }
    let reason = "it was used while the executors were being set up; move the call out of the set-up code";
    let registry =
        registry(first_user).ok_or_else(|| TaskError::new(TaskErrorKind::Unavailable, &name.into(), reason))?;
    look(registry)
}

impl Executor {
    /// The registered executor with this name. The default one is `"default"`.
    ///
    /// # Errors
    /// [`Unavailable`](TaskErrorKind::Unavailable), with the nearest known name, or with the
    /// problem that kept the executor from starting.
    #[track_caller]
    pub fn named(name: &str) -> Result<Self, TaskError> {
        let location = Location::caller();
        look_up(name, || cite(format_args!("Executor::named({name:?})"), location))
    }
}

impl ExecutorBuilder {
    /// Starts an executor that no attribute can name. It drains at exit like any other.
    ///
    /// # Errors
    /// Each impossible setting, with what to change.
    pub fn build(self) -> Result<Executor, SetupError> {
        static UNNAMED: AtomicU64 = AtomicU64::new(1);
        let from_prefix = || Some(self.options.thread_name_prefix.as_ref()?.trim_end_matches('-').to_owned());
        let name = self.name.clone().or_else(from_prefix).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("pool-{}", UNNAMED.fetch_add(1, Relaxed)));
        let config = self.options.resolve(&name).map_err(|faults| SetupError::of_executor(&name, faults))?;
        Ok(self.start(&name, config, scope::handler(), Inherited::current().scope))
    }
}
