//! Starting the executors, with or without `#[enable_async]`.

use std::fmt;

use offhand_core::hooks::macros::inventory;
use offhand_core::hooks::startup::{self, SettingsLoader, Startup, exit_unstarted};
use offhand_core::{AsyncConfigurer, ExecutorBuilder, Guard, SetupError, Signals};

#[cfg(feature = "config")]
use crate::settings::load;

const SETTINGS_LOADER: SettingsLoader = SettingsLoader { load };

inventory::submit!(SETTINGS_LOADER);

#[cfg(not(feature = "config"))]
fn load(_config: Option<&std::path::Path>) -> std::sync::Arc<dyn startup::ExternalSettings> {
    std::sync::Arc::new(())
}

/// Does what `#[enable_async]` does, and takes executors that are made at run time too.
///
/// ```standalone_crate
/// use offhand::{Executor, ExecutorBuilder};
///
/// let _guard = offhand::builder().executor("mail", ExecutorBuilder::fixed(4)).start()?;
/// Executor::named("mail")?.execute(|| println!("sent"));
/// # Ok::<(), offhand::BoxError>(())
/// ```
pub fn builder() -> Builder {
    Builder(Startup::new(SETTINGS_LOADER))
}

/// A set-up, from [`builder`]. It adds to what the attributes declare.
#[must_use = "a builder does nothing until `start`"]
pub struct Builder(Startup);

impl Builder {
    /// Registers an executor, as `#[executor]` does.
    #[track_caller]
    pub fn executor(mut self, name: impl Into<String>, builder: ExecutorBuilder) -> Self {
        self.0.executor(name.into(), builder);
        self
    }

    /// Registers the configurer, as `#[async_configurer]` does.
    #[track_caller]
    pub fn configurer(mut self, configurer: impl AsyncConfigurer) -> Self {
        self.0.configurer(configurer);
        self
    }

    /// Names the settings file. `OFFHAND_CONFIG` overrides it.
    #[cfg(feature = "config")]
    pub fn config(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.0.settings_file(path.into());
        self
    }

    /// Says what SIGTERM and SIGINT do. Default: they drain.
    pub fn signals(mut self, signals: Signals) -> Self {
        self.0.signals(signals);
        self
    }

    /// Checks the set-up and starts it, once in a process. Dropping the guard drains.
    ///
    /// # Errors
    /// Every problem of the set-up. If the executors are running already, the error says what started them.
    #[track_caller]
    pub fn start(self) -> Result<Guard, SetupError> {
        self.0.start()
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

/// The options of `#[enable_async]`.
#[derive(Clone, Copy, Debug)]
pub struct MainOptions {
    /// `config = "…"`.
    pub config: Option<&'static str>,
    /// `signals = …`.
    pub signals: Signals,
}

/// Starts the executors for `#[enable_async]`, or says why not and exits with status 1.
#[track_caller]
pub fn enter_main(options: MainOptions) -> Guard {
    let mut builder = builder().signals(options.signals);
    if let Some(path) = options.config {
        builder.0.settings_file(path.into());
    }
    builder.start().unwrap_or_else(|error| exit_unstarted(error))
}

/// As [`enter_main`], around the body of an `async fn main`.
pub async fn async_main<F: Future>(options: MainOptions, body: F) -> F::Output {
    startup::drain_after(enter_main(options), body).await
}
