//! The settings file and the environment: read them, print what each executor runs with, and reload.
//!
//! These functions concern the process's executors, never a test scope's. Like a first call, they
//! start those if nothing has.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use offhand_config::{Brokers, Tuning};
pub use offhand_config::{
    Change, EffectiveSetting, EffectiveSettings, Expected, FromSetting, Origin, Reloaded, Settings, SettingsError,
    Watch,
};
use offhand_core::hooks::{self, Overlay, Plan, Registry};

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
    let (tuning, registry) = running()?;
    tuning.effective(registry)
}

/// Reads the file again, and applies what has changed in it to the running executors.
///
/// # Errors
/// If there is no file, or it is wrong or looks half-written. Nothing changes then.
pub fn reload() -> Result<Reloaded, SettingsError> {
    let (tuning, registry) = running()?;
    tuning.reload(registry)
}

/// Looks at the file every `interval`, reloads once a change has stayed for one more, and logs the
/// outcome as a warning. The shortest interval is 10 ms.
///
/// # Errors
/// If there is no file, or no thread to be had.
pub fn watch(interval: Duration) -> Result<Watch, SettingsError> {
    watch_with(interval, |outcome| match outcome {
        Ok(reloaded) => hooks::warn(format_args!("settings reloaded: {reloaded}")),
        Err(error) => hooks::warn(format_args!("settings not reloaded, nothing changed: {error}")),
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
    let (tuning, registry) = running()?;
    tuning.watch(registry, interval, report)
}

fn running() -> Result<(&'static Tuning, &'static Registry), SettingsError> {
    let registry = hooks::registry(|| "a function of `offhand::settings`".to_owned()).ok_or_else(|| {
        SettingsError::new("the executors are being set up; take `&Settings` as the function's argument instead")
    })?;
    let overlay: &dyn Any = &**registry.overlay();
    let Configured(tuning) = overlay.downcast_ref().ok_or_else(|| {
        SettingsError::new("the executors started without settings; start them with `offhand::builder()`")
    })?;
    Ok((tuning, registry))
}

pub(crate) fn load(config: Option<&Path>) -> Arc<dyn Overlay> {
    let brokers = if cfg!(feature = "amqp") { Brokers::Supported } else { Brokers::Unsupported };
    Arc::new(Configured(Tuning::load(config, brokers)))
}

struct Configured(Tuning);

impl Overlay for Configured {
    fn settings(&self) -> &dyn Any {
        self.0.at_start()
    }

    fn apply(&self, plan: &mut Plan) {
        self.0.apply(plan);
        #[cfg(feature = "amqp")]
        offhand_amqp::hooks::prepare(plan, |executor| self.0.remote(executor));
    }

    #[cfg(feature = "amqp")]
    fn probe(&self) -> Vec<offhand_core::Problem> {
        offhand_amqp::hooks::probe()
    }

    fn started(self: Arc<Self>, _registry: &'static Registry) {
        self.0.warn();
        #[cfg(feature = "amqp")]
        offhand_amqp::hooks::start(_registry);
    }
}
