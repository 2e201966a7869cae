//! The process's one registry: started on purpose, or by the first call.

use std::panic::Location;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use once_cell::sync::OnceCell;

use super::configurer::{self, AsyncConfigurer};
use super::entries::Wiring;
use super::plan::{Definition, Plan, at};
use super::registry::Registry;
use super::scope;
use crate::context::Inherited;
use crate::error::{TaskError, TaskErrorKind};
use crate::executor::{Affects, Executor, ExecutorBuilder, Problem, SetupError};
use crate::exit::{Guard, Signals};
use crate::failure::{Handler, TaskFailure};

pub(super) struct Started {
    pub(super) registry: Registry,
    /// What caused the start, in words.
    by: String,
}

pub(super) static STARTED: OnceCell<Started> = OnceCell::new();

/// A set-up that adds to what the macros declared.
#[derive(Default)]
pub struct Startup {
    /// The facade's, for programs in which no registration ran.
    pub wiring: Option<Wiring>,
    /// The settings file.
    pub config: Option<PathBuf>,
    /// What signals do.
    pub signals: Signals,
    pub(super) executors: Vec<(String, Definition)>,
    pub(super) configurers: Vec<(String, Arc<dyn AsyncConfigurer>)>,
}

impl Startup {
    /// Adds an executor.
    #[track_caller]
    pub fn executor(&mut self, name: String, builder: ExecutorBuilder) {
        self.executors.push((name, Definition { builder, source: at(".executor(..)", Location::caller()) }));
    }

    /// Adds a configurer.
    #[track_caller]
    pub fn configurer<C: AsyncConfigurer>(&mut self, configurer: C) {
        self.configurers.push((at(std::any::type_name::<C>(), Location::caller()), Arc::new(configurer)));
    }

    /// Checks the set-up, and starts it.
    ///
    /// # Errors
    /// All its problems; or what came first, if the executors have already been set up.
    #[track_caller]
    pub fn start(self) -> Result<Guard, SetupError> {
        let too_late = |message: String| SetupError::new(vec![Problem { affects: Affects::All, message }]);
        if configurer::is_setting_up() {
            return Err(too_late(
                "the executors are being set up already; do not start them from an `#[executor]` function".into(),
            ));
        }
        let (signals, by) = (self.signals, at("start()", Location::caller()));
        let mut is_ours = false;
        let started = STARTED.get_or_try_init(|| {
            is_ours = true;
            let mut plan = Plan::gather(self);
            if plan.problems.is_empty() {
                plan.problems = plan.overlay.probe();
            }
            if plan.problems.is_empty() { Ok(Started::new(plan, by)) } else { Err(SetupError::new(plan.problems)) }
        })?;
        if !is_ours {
            let by = &started.by;
            return Err(too_late(format!(
                "the executors were already set up, by {by}; start them once, before any call"
            )));
        }
        let guard = Guard::new(signals);
        started.announce();
        Ok(guard)
    }
}

impl Started {
    fn new(plan: Plan, by: String) -> Self {
        Self { registry: Registry::new(plan, process_handler(), None), by }
    }

    fn announce(&'static self) {
        self.registry.overlay().clone().started(&self.registry);
    }
}

/// Finds the configurer when a failure comes, as an executor from `build()` may be older than it.
pub(super) fn process_handler() -> Handler {
    Arc::new(|failure: TaskFailure| match STARTED.get() {
        Some(started) => configurer::notify(&*started.registry.plan.configurer, &failure),
        None if configurer::is_setting_up() => failure.log(),
        None => configurer::notify(&*configurer::declared().unwrap_or_else(|_| Arc::new(())), &failure),
    })
}

/// The process's registry, which `first_user` starts if nothing has. `None` during set-up.
pub fn registry(first_user: impl FnOnce() -> String) -> Option<&'static Registry> {
    if configurer::is_setting_up() {
        return None;
    }
    let mut is_ours = false;
    let started = STARTED.get_or_init(|| {
        is_ours = true;
        Started::new(Plan::gather(Startup::default()), first_user())
    });
    if is_ours {
        started.announce();
    }
    Some(&started.registry)
}

/// The executor that this thread means by `name`.
pub(super) fn look_up(name: &str, first_user: impl FnOnce() -> String) -> Result<Executor, TaskError> {
    if let Some(scope) = scope::current() {
        return scope.get(name).cloned();
    }
    let reason = "it was used while the executors were being set up; move the call out of the set-up code";
    let registry =
        registry(first_user).ok_or_else(|| TaskError::new(TaskErrorKind::Unavailable, &name.into(), reason))?;
    registry.get(name).cloned()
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
        look_up(name, || at(format_args!("Executor::named({name:?})"), location))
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
