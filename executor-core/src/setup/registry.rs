//! The executors of a plan, by name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::configurer::setting_up;
use super::entries::ExternalSettings;
use super::plan::Plan;
use super::receivers::{Receiver, ReceiverType, Receivers};
use super::schedules::PlannedSchedule;
use super::site::Site;
use crate::error::{TaskError, TaskErrorKind};
use crate::executor::{Executor, Problem, SetupError, problem_of, problem_of_none};
use crate::failure::Handler;
use crate::ids::ScopeId;
use crate::schedule::{Scheduler, StoredSchedule};

/// The named executors of the process, or of a test scope.
pub struct Registry {
    pub(super) plan: Plan,
    pub(super) handler: Handler,
    /// Only a test scope has receivers of its own.
    pub(super) receivers: Receivers,
    executors: BTreeMap<String, Registered>,
    scope: Option<ScopeId>,
    scheduler: OnceCell<Arc<Scheduler>>,
}

struct Registered {
    executor: Executor,
    /// What the check at the executor's first call found. Later calls do not read the environment again.
    late_variables: OnceCell<Option<String>>,
}

impl Registry {
    /// Builds every executor that has no problem.
    pub(super) fn new(plan: Plan, handler: Handler, scope: Option<ScopeId>) -> Self {
        let buildable = plan.definitions.iter().filter(|(name, _)| plan.why_unavailable(name).is_none());
        let start = |(name, definition): (&String, &super::Definition)| {
            let config = definition.builder.options.resolve(name).ok()?;
            let executor = definition.builder.start(name, config, handler.clone(), scope);
            Some((name.clone(), Registered { executor, late_variables: OnceCell::new() }))
        };
        let executors = setting_up(|| buildable.filter_map(start).collect());
        Self { plan, handler, receivers: Receivers::default(), executors, scope, scheduler: OnceCell::new() }
    }

    /// Starts all schedules or none: none also if other background work has a problem. Once they have started,
    /// this does nothing.
    pub(super) fn start_schedules(&self) -> Result<(), SetupError> {
        let mut is_new = false;
        let scheduler = self.scheduler.get_or_try_init(|| {
            let (mut schedules, mut problems) = (Vec::new(), Vec::new());
            if self.scope.is_none() {
                problems = self.plan.external.background_problems(self);
            }
            for planned in self.local_schedules() {
                let executor = self.get(planned.site().executor()).map_err(|error| problem_of_none(error.to_string()));
                let bound = executor.and_then(|executor| planned.bind(&self.receivers, executor));
                bound.map_or_else(|problem| problems.push(problem), |schedule| schedules.push(schedule));
            }
            is_new = true;
            if problems.is_empty() { Ok(Scheduler::new(schedules, self.scope)) } else { Err(SetupError::new(problems)) }
        })?;
        if is_new {
            scheduler.start();
        }
        Ok(())
    }

    fn local_schedules(&self) -> impl Iterator<Item = &PlannedSchedule> {
        let is_stored = |site| self.scope.is_none() && self.plan.external.is_remote(self, site);
        self.plan.schedules.iter().filter(move |planned| !is_stored(planned.site()))
    }

    /// The schedule of `site`, for its broker to keep. It is `None` if the schedule is turned off.
    pub fn stored_schedule(&self, site: &'static Site) -> Option<StoredSchedule> {
        let planned = self.plan.schedule_of(site)?;
        Some(planned.to_stored(self.get(site.executor()).ok()?))
    }

    /// The value on which background work calls `site`.
    ///
    /// # Errors
    /// If none of the `wanted` type has been provided.
    pub fn receiver(&self, site: &Site, wanted: Option<ReceiverType>) -> Result<Receiver, Problem> {
        self.receivers.for_site(site, wanted)
    }

    pub(super) fn advance_schedules(&self, duration: Duration) {
        self.scheduler.get().into_iter().for_each(|scheduler| scheduler.advance(duration));
    }

    /// Describes all that waits for `start_background`.
    pub(super) fn background_work(&self) -> Option<String> {
        let schedule = self.local_schedules().next().map(|first| match self.local_schedules().count() - 1 {
            0 => format!("the schedule of {}", first.site().origin()),
            others => format!("the schedule of {} and {others} more", first.site().origin()),
        });
        schedule
            .into_iter()
            .chain(self.plan.external.background_work())
            .reduce(|one, other| format!("{one}, and {other}"))
    }

    /// The executor called `name`.
    ///
    /// # Errors
    /// `Unavailable`, with the reason.
    pub fn get(&self, name: &str) -> Result<&Executor, TaskError> {
        self.find(name).map(|registered| &registered.executor)
    }

    /// As [`get`](Self::get), for a caller that is about to use the executor.
    ///
    /// # Errors
    /// Also if a variable that concerns the executor changed between start-up and its first use.
    pub fn get_for_call(&self, name: &str) -> Result<&Executor, TaskError> {
        let registered = self.find(name)?;
        self.late_variables(registered).map_or(Ok(&registered.executor), |reason| Err(unavailable(name, reason)))
    }

    /// Makes the check of [`get_for_call`](Self::get_for_call) on every executor. A broker's worker needs this,
    /// because it may never make a call itself.
    ///
    /// # Errors
    /// A problem for each executor whose variables have changed since start-up.
    pub fn check_variables(&self) -> Result<(), SetupError> {
        let problem = |(name, registered): (&String, &Registered)| {
            Some(problem_of(name, format!("executor `{name}`: {}", self.late_variables(registered)?)))
        };
        let problems: Vec<_> = self.executors.iter().filter_map(problem).collect();
        if problems.is_empty() { Ok(()) } else { Err(SetupError::new(problems)) }
    }

    /// The executors that could be built, in the order of their names.
    pub fn executors(&self) -> impl Iterator<Item = &Executor> {
        self.executors.values().map(|registered| &registered.executor)
    }

    /// The plan, with the external settings applied.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The external settings. They upcast to `dyn Any`.
    pub fn external_settings(&self) -> &Arc<dyn ExternalSettings> {
        &self.plan.external
    }

    fn find(&self, name: &str) -> Result<&Registered, TaskError> {
        self.executors.get(name).ok_or_else(|| unavailable(name, self.plan.why_unavailable(name).unwrap_or_default()))
    }

    fn late_variables(&self, registered: &Registered) -> Option<String> {
        let found = registered.late_variables.get().unwrap_or_else(|| {
            // The check may log, and a subscriber may make a call. Inside `get_or_init` that would deadlock.
            let found = self.plan.external.late_variables(registered.executor.name());
            registered.late_variables.get_or_init(|| found)
        });
        found.clone()
    }
}

fn unavailable(executor: &str, reason: String) -> TaskError {
    TaskError::new(TaskErrorKind::Unavailable, &executor.into(), reason)
}
