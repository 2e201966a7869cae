//! From declarations in the source to running, named executors.

mod background;
mod configurer;
mod entries;
mod lookup;
mod plan;
mod registry;
mod reminder;
mod scope;
mod site;
mod startup;

pub use background::{exit_unstarted, serve, start_background};
pub use configurer::AsyncConfigurer;
pub use entries::{ConfigurerEntry, ExecutorEntry, ExternalSettings, SettingsLoader, SiteEntry};
pub use plan::{Definition, Plan};
pub use registry::Registry;
pub use scope::{TestScope, in_test_scope, test_scope};
pub use site::{Site, call, call_async};
pub use startup::{Startup, registry};

/// The name of the executor that a bare `#[async_task]` runs on.
pub const DEFAULT_EXECUTOR: &str = "default";
