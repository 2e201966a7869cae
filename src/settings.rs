//! The settings file and the environment: read them, print what each executor runs with, and reload.
//!
//! These functions concern the process's executors, never a test scope's. Like a first call, they
//! start the executors if those have not been started.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use offhand_config::{
    Change, EffectiveSetting, EffectiveSettings, Expected, FromSetting, Origin, Reloaded, Settings, SettingsError,
    Watch,
};
use offhand_config::{SettingsStore, settings_error};
use offhand_core::hooks::settings::{ExecutorEntry, Plan, Registry, registry};
use offhand_core::hooks::startup::ExternalSettings;
use offhand_core::hooks::warn;
use offhand_core::{BoxError, ExecutorBuilder};
#[cfg(feature = "__remote")]
use offhand_remote::hooks::startup as remote;

/// The settings as they were at start-up, or at the last reload that succeeded.
///
/// # Errors
/// If the file could not be read at start-up, or the executors are still being set up.
pub fn current() -> Result<Settings, SettingsError> {
    running()?.0.current()
}

/// Each executor's settings now, with where each came from.
///
/// ```
/// print!("{}", offhand::settings::effective()?);
/// # Ok::<(), offhand::SettingsError>(())
/// ```
///
/// # Errors
/// As [`current`].
pub fn effective() -> Result<EffectiveSettings, SettingsError> {
    let (store, registry) = running()?;
    store.effective(registry)
}

/// Reads the file and the files of its profiles again, and applies what has changed in them to the running executors.
///
/// # Errors
/// If there is no file, or the settings have a mistake. Nothing changes then.
pub fn reload() -> Result<Reloaded, SettingsError> {
    let (store, registry) = running()?;
    store.reload(registry)
}

/// Looks at the file and the files of its profiles every `interval`, reloads once a change has stayed for one more, and logs the
/// outcome as a warning. The shortest interval is 10 ms.
///
/// # Errors
/// If there is no file, or the watching thread cannot be started.
pub fn watch(interval: Duration) -> Result<Watch, SettingsError> {
    watch_with(interval, |outcome| match outcome {
        Ok(reloaded) => warn(format_args!("settings reloaded: {reloaded}")),
        Err(error) => warn(format_args!("settings not reloaded, nothing changed: {error}")),
    })
}

/// As [`watch`], but `report` takes each reload that fails or has something to say.
///
/// # Errors
/// As [`watch`].
pub fn watch_with(
    interval: Duration,
    report: impl FnMut(Result<Reloaded, SettingsError>) + Send + 'static,
) -> Result<Watch, SettingsError> {
    let (store, registry) = running()?;
    store.watch(registry, interval, report)
}

fn running() -> Result<(&'static SettingsStore, &'static Registry), SettingsError> {
    let registry = registry(|| "a function of `offhand::settings`".to_owned()).ok_or_else(|| {
        settings_error("the executors are being set up; take `&Settings` as the function's argument instead")
    })?;
    let external: &dyn Any = &**registry.external_settings();
    let Configured(store) = external.downcast_ref().ok_or_else(|| {
        settings_error("the executors started without settings; start them with `offhand::builder()`")
    })?;
    Ok((store, registry))
}

pub(crate) fn load(config: Option<&Path>) -> Arc<dyn ExternalSettings> {
    #[cfg(feature = "__remote")]
    let store = SettingsStore::load(config, crate::brokers::SUPPORTED, remote::executors_with_tasks());
    #[cfg(not(feature = "__remote"))]
    let store = SettingsStore::load(config, &[], Vec::new());
    Arc::new(Configured(store))
}

struct Configured(SettingsStore);

impl ExternalSettings for Configured {
    fn define(&self, entry: &ExecutorEntry) -> Result<ExecutorBuilder, BoxError> {
        self.0.define(entry)
    }

    fn add_executors(&self, plan: &mut Plan) {
        self.0.add_executors(plan);
    }

    fn apply(&self, plan: &mut Plan) {
        self.0.apply(plan);
        #[cfg(feature = "__remote")]
        remote::prepare(plan, |executor| self.0.remote(executor), crate::brokers::new);
    }

    #[cfg(feature = "__remote")]
    fn check_servers(&self) -> Vec<offhand_core::Problem> {
        remote::check_brokers()
    }

    fn value(&self, executor: &str, key: &str) -> Result<Option<String>, String> {
        self.0.value(executor, key).map_err(|error| error.to_string())
    }

    fn late_variables(&self, executor: &str) -> Option<String> {
        self.0.late_variables(executor)
    }

    fn started(self: Arc<Self>, _registry: &'static Registry) {
        self.0.log_warnings();
        #[cfg(feature = "__remote")]
        remote::bind(_registry);
    }

    #[cfg(feature = "__remote")]
    fn background_work(&self) -> Option<String> {
        remote::waiting_workers()
    }

    #[cfg(feature = "__remote")]
    fn is_remote(&self, registry: &Registry, site: &offhand_core::hooks::macros::Site) -> bool {
        remote::is_remote(registry, site)
    }

    #[cfg(feature = "__remote")]
    fn background_problems(&self, registry: &Registry) -> Vec<offhand_core::Problem> {
        remote::worker_problems(registry)
    }

    #[cfg(feature = "__remote")]
    fn start_background(&self, registry: &'static Registry) {
        remote::start_workers(registry);
    }
}
