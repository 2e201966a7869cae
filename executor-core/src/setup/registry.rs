//! The executors of a plan, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::configurer::setting_up;
use super::entries::ExternalSettings;
use super::plan::Plan;
use crate::error::{TaskError, TaskErrorKind};
use crate::executor::Executor;
use crate::failure::Handler;
use crate::task::ScopeId;

/// The named executors of the process, or of a test scope.
pub struct Registry {
    pub(super) plan: Plan,
    pub(super) handler: Handler,
    executors: BTreeMap<String, Executor>,
}

impl Registry {
    /// Builds every executor that has no problem.
    pub(super) fn new(plan: Plan, handler: Handler, scope: Option<ScopeId>) -> Self {
        let buildable = plan.definitions.iter().filter(|(name, _)| plan.why_unavailable(name).is_none());
        let start = |(name, definition): (&String, &super::Definition)| {
            let config = definition.builder.options.resolve(name).ok()?;
            Some((name.clone(), definition.builder.start(name, config, handler.clone(), scope)))
        };
        let executors = setting_up(|| buildable.filter_map(start).collect());
        Self { plan, handler, executors }
    }

    /// The executor called `name`.
    ///
    /// # Errors
    /// `Unavailable`, with the reason.
    pub fn get(&self, name: &str) -> Result<&Executor, TaskError> {
        let unavailable = || {
            TaskError::new(
                TaskErrorKind::Unavailable,
                &name.into(),
                self.plan.why_unavailable(name).unwrap_or_default(),
            )
        };
        self.executors.get(name).ok_or_else(unavailable)
    }

    /// The executors that could be built, in the order of their names.
    pub fn executors(&self) -> impl Iterator<Item = &Executor> {
        self.executors.values()
    }

    /// The plan, with the external settings applied.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The external settings. They upcast to `dyn Any`.
    pub fn external_settings(&self) -> &Arc<dyn ExternalSettings> {
        &self.plan.external
    }
}
