//! The configurer, through which a program sets up its executors and receives failures.

use std::cell::Cell;
use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::entries::{ConfigurerEntry, in_source_order};
use crate::executor::ExecutorBuilder;
use crate::failure::TaskFailure;
use crate::sys::unwind::catch;

/// Sets up the executors, and takes the failures that nobody reads. A program has at most
/// one, marked `#[async_configurer]` or passed to `offhand::builder().configurer(..)`.
pub trait AsyncConfigurer: Send + Sync + 'static {
    /// Describes the executor of a bare `#[async_task]`.
    fn default_executor(&self) -> ExecutorBuilder {
        ExecutorBuilder::default()
    }

    /// Adjusts every named executor: those that the code defines, those that only a settings file
    /// defines, and the default one. Files and variables still win over what this sets.
    ///
    /// ```
    /// # use offhand_core::{AsyncConfigurer, ExecutorBuilder};
    /// # use std::time::Duration;
    /// struct Setup;
    ///
    /// impl AsyncConfigurer for Setup {
    ///     fn customize(&self, _name: &str, builder: ExecutorBuilder) -> ExecutorBuilder {
    ///         builder.shutdown_timeout(Duration::from_secs(20))
    ///     }
    /// }
    /// ```
    fn customize(&self, name: &str, builder: ExecutorBuilder) -> ExecutorBuilder {
        let _ = name;
        builder
    }

    /// Takes each `Err`, panic, rejection and abandoned call that nobody read from its handle,
    /// once. It runs on the thread that ended the call or dropped the handle, whichever came last.
    /// The failures of calls that it makes go to [`TaskFailure::log`].
    fn on_failure(&self, failure: &TaskFailure) {
        failure.log();
    }
}

/// The configurer of a program that has none.
impl AsyncConfigurer for () {}

thread_local! {
    static SETTING_UP: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is setting up the executors. A call from it would wait for that set-up for ever.
pub(super) fn is_setting_up() -> bool {
    SETTING_UP.get()
}

pub(super) fn setting_up<R>(code: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            SETTING_UP.set(self.0);
        }
    }
    let _restore = Restore(SETTING_UP.replace(true));
    code()
}

/// Makes the first `#[async_configurer]`, once. If making it panics, the error is the panic's message.
pub(super) fn declared() -> Result<Arc<dyn AsyncConfigurer>, String> {
    static DECLARED: OnceCell<Result<Arc<dyn AsyncConfigurer>, String>> = OnceCell::new();
    let make = || match in_source_order::<ConfigurerEntry>(|entry| entry.location).first() {
        None => Ok(Arc::new(()) as _),
        Some(entry) => setting_up(|| catch(entry.make)).map(Arc::from).map_err(|panic| panic.message().to_owned()),
    };
    DECLARED.get_or_init(make).clone()
}

/// Passes a failure to the configurer. If the handler panics, the failure is logged, so that it is not lost.
pub(super) fn notify(configurer: &dyn AsyncConfigurer, failure: &TaskFailure) {
    if catch(|| configurer.on_failure(failure)).is_err() {
        failure.log();
    }
}
