//! Starts the process's registry, either explicitly or at the first call.

use std::panic::Location;
use std::path::PathBuf;
use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::configurer::{self, AsyncConfigurer};
use super::entries::SettingsLoader;
use super::plan::{Additions, Definition, Plan, cite};
use super::registry::Registry;
use super::reminder;
use crate::executor::{ExecutorBuilder, SetupError, problem_of_all};
use crate::failure::{Handler, TaskFailure};
use crate::process::{Guard, Signals};

pub(super) struct Started {
    pub(super) registry: Registry,
    /// Describes the call that caused the start, for the error that a second start gets.
    by: String,
}

pub(super) static STARTED: OnceCell<Started> = OnceCell::new();

/// An explicit start, as `#[enable_async]` and `offhand::builder()` make it.
pub struct Startup {
    additions: Additions,
    signals: Signals,
}

impl Startup {
    /// Takes the facade's loader, because the registered one is missing where no constructors ran.
    pub fn new(loader: SettingsLoader) -> Self {
        Self { additions: Additions { loader: Some(loader), ..Additions::default() }, signals: Signals::default() }
    }

    /// Names the settings file.
    pub fn settings_file(&mut self, path: PathBuf) {
        self.additions.settings_file = Some(path);
    }

    /// Says what signals do.
    pub fn signals(&mut self, signals: Signals) {
        self.signals = signals;
    }

    /// Adds an executor.
    #[track_caller]
    pub fn executor(&mut self, name: String, builder: ExecutorBuilder) {
        self.additions
            .executors
            .push((name, Definition { builder, source: cite(".executor(..)", Location::caller()) }));
    }

    /// Adds a configurer.
    #[track_caller]
    pub fn configurer<C: AsyncConfigurer>(&mut self, configurer: C) {
        self.additions.configurers.push((cite(std::any::type_name::<C>(), Location::caller()), Arc::new(configurer)));
    }

    /// Checks the set-up, and starts it.
    ///
    /// # Errors
    /// Every problem of the set-up. If the executors are running already, the error says what started them.
    #[track_caller]
    pub fn start(self) -> Result<Guard, SetupError> {
        let too_late = |message: String| SetupError::new(vec![problem_of_all(message)]);
        if configurer::is_setting_up() {
            return Err(too_late(
                "the executors are being set up already; do not start them from an `#[executor]` function".into(),
            ));
        }
        let (signals, by) = (self.signals, cite("start()", Location::caller()));
        let mut started_here = false;
        let started = STARTED.get_or_try_init(|| {
            started_here = true;
            let mut plan = Plan::gather(self.additions);
            if plan.problems.is_empty() {
                plan.problems = plan.external.check_servers();
            }
            if plan.problems.is_empty() { Ok(Started::new(plan, by)) } else { Err(SetupError::new(plan.problems)) }
        })?;
        if !started_here {
            let by = &started.by;
            return Err(too_late(format!(
                "the executors were already set up, by {by}; start them once, before any call"
            )));
        }
        let guard = Guard::new(signals);
        started.notify_started();
        Ok(guard)
    }
}

impl Started {
    fn new(plan: Plan, by: String) -> Self {
        Self { registry: Registry::new(plan, process_handler(), None), by }
    }

    fn notify_started(&'static self) {
        self.registry.external_settings().clone().started(&self.registry);
        if let Some(work) = self.registry.background_work() {
            reminder::set(work);
        }
    }
}

/// Looks for the configurer at each failure, because an executor from `build()` may be made before start-up.
pub(super) fn process_handler() -> Handler {
    Arc::new(|failure: TaskFailure| match STARTED.get() {
        Some(started) => configurer::notify(&*started.registry.plan.configurer, &failure),
        None if configurer::is_setting_up() => failure.log(),
        None => configurer::notify(&*configurer::declared().unwrap_or_else(|_| Arc::new(())), &failure),
    })
}

/// The process's registry, or `None` if this thread is still setting it up.
///
/// This starts the executors if they have not been started. `first_user` then describes the caller.
pub fn registry(first_user: impl FnOnce() -> String) -> Option<&'static Registry> {
    if configurer::is_setting_up() {
        return None;
    }
    let mut started_here = false;
    let started = STARTED.get_or_init(|| {
        started_here = true;
        Started::new(Plan::gather(Additions::default()), first_user())
    });
    if started_here {
        started.notify_started();
    }
    Some(&started.registry)
}
