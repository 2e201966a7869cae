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
    /// Calls the function, with [`Overlay::settings`].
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

/// How core reaches the optional crates. The facade always registers one, so its absence shows
/// that no registration has run.
#[derive(Clone, Copy)]
pub struct Wiring {
    /// Reads the settings, given the path from `#[enable_async(config = "…")]`. It cannot fail:
    /// the overlay keeps its problems for [`Overlay::apply`].
    pub load: fn(Option<&Path>) -> Arc<dyn Overlay>,
}

/// Settings from outside the code.
pub trait Overlay: Any + Send + Sync {
    /// What `#[executor]` functions are given.
    fn settings(&self) -> &dyn Any {
        &()
    }

    /// Changes and adds definitions, and adds problems, before the plan is checked.
    fn apply(&self, _plan: &mut Plan) {}

    /// What the servers that the settings name refuse. Only a deliberate start with a sound plan
    /// asks, so a test scope contacts none.
    fn probe(&self) -> Vec<Problem> {
        Vec::new()
    }

    /// The process's executors now run. It is called once, and not for a test scope.
    fn started(self: Arc<Self>, _registry: &'static Registry) {}
}

impl Overlay for () {}

inventory::collect!(SiteEntry);
inventory::collect!(ExecutorEntry);
inventory::collect!(ConfigurerEntry);
inventory::collect!(Wiring);

/// Registration has no order of its own.
pub(super) fn in_source_order<T: inventory::Collect>(location: fn(&T) -> &Location<'static>) -> Vec<&'static T> {
    let mut entries: Vec<_> = inventory::iter::<T>.into_iter().collect();
    entries.sort_by(|a, b| location(a).cmp(location(b)));
    entries
}
