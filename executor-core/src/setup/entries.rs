//! What the macros and the facade register before `main`.

use std::any::Any;
use std::panic::Location;
use std::path::Path;
use std::sync::Arc;

use super::{AsyncConfigurer, Plan, Registry, Site};
use crate::error::BoxError;
use crate::executor::{ExecutorBuilder, Problem};

/// An `#[async_task]` function.
pub struct SiteEntry(pub &'static Site);

/// An `#[executor]` function.
pub struct ExecutorEntry {
    /// The executor's name.
    pub name: &'static str,
    /// Gives the type name of an item nested in the function.
    pub function: fn() -> &'static str,
    /// Where the function stands.
    pub location: &'static Location<'static>,
    /// Calls the function with the program's settings. They are untyped, because core does not know their type.
    pub define: fn(&dyn Any) -> Result<ExecutorBuilder, BoxError>,
}

/// An `#[async_configurer]` impl.
pub struct ConfigurerEntry {
    /// Gives the implementing type's name.
    pub type_name: fn() -> &'static str,
    /// Where the impl stands.
    pub location: &'static Location<'static>,
    /// Makes the configurer.
    pub make: fn() -> Box<dyn AsyncConfigurer>,
}

/// Lets core read the settings without depending on `offhand-config`.
///
/// The facade always registers a loader. If none is registered, the program's constructors have not run.
#[derive(Clone, Copy)]
pub struct SettingsLoader {
    /// Reads the settings, given the path from `#[enable_async(config = "…")]`. A failure to read them is
    /// reported later, by [`ExternalSettings::apply`].
    pub load: fn(Option<&Path>) -> Arc<dyn ExternalSettings>,
}

/// Settings from outside the code: files and environment variables.
pub trait ExternalSettings: Any + Send + Sync {
    /// Calls an `#[executor]` function, and gives it the program's settings.
    fn define(&self, entry: &ExecutorEntry) -> Result<ExecutorBuilder, BoxError> {
        (entry.define)(&())
    }

    /// Adds an empty definition for each executor that only the settings name, so that the configurer can
    /// customize that executor too.
    fn add_executors(&self, _plan: &mut Plan) {}

    /// Overrides the customized definitions, and adds problems, before the plan is checked.
    fn apply(&self, _plan: &mut Plan) {}

    /// The value of a placeholder's `key`, which a task of `executor` needs.
    ///
    /// # Errors
    /// Why the value cannot be read. The message does not quote it.
    fn value(&self, _executor: &str, _key: &str) -> Result<Option<String>, String> {
        Ok(None)
    }

    /// Contacts the servers that the settings name, and returns what they refuse, such as a password.
    /// Only an explicit start without other problems calls this, so a test scope contacts no server.
    fn check_servers(&self) -> Vec<Problem> {
        Vec::new()
    }

    /// Describes the variables that have changed since start-up, if they would have set `executor` up differently.
    fn late_variables(&self, _executor: &str) -> Option<String> {
        None
    }

    /// Is called once, when the process's executors have started. It is not called for a test scope.
    fn started(self: Arc<Self>, _registry: &'static Registry) {}

    /// Describes the work that waits for `start_background`, if there is any.
    fn background_work(&self) -> Option<String> {
        None
    }

    /// Whether `site`'s calls go through a broker.
    fn is_remote(&self, _registry: &Registry, _site: &Site) -> bool {
        false
    }

    /// What keeps that work from starting.
    fn background_problems(&self, _registry: &Registry) -> Vec<Problem> {
        Vec::new()
    }

    /// Begins that work. A second call does nothing.
    fn start_background(&self, _registry: &'static Registry) {}
}

impl ExternalSettings for () {}

inventory::collect!(SiteEntry);
inventory::collect!(ExecutorEntry);
inventory::collect!(ConfigurerEntry);
inventory::collect!(SettingsLoader);

/// Sorts the entries, because `inventory` gives them in no fixed order.
pub(super) fn in_source_order<T: inventory::Collect>(location: fn(&T) -> &Location<'static>) -> Vec<&'static T> {
    let mut entries: Vec<_> = inventory::iter::<T>.into_iter().collect();
    entries.sort_by(|a, b| location(a).cmp(location(b)));
    entries
}
