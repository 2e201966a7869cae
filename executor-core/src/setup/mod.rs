//! From declarations in the source to running, named executors.

mod background;
mod call;
mod configurer;
mod dispatch;
mod entries;
mod lookup;
mod plan;
mod receivers;
mod registry;
mod reminder;
mod schedules;
mod scope;
mod site;
mod site_options;
mod startup;

pub use background::{exit_unstarted, provide, serve, start_background};
pub use call::{CallSite, WithOptions, call, call_async, call_retrying, call_retrying_async};
pub use configurer::AsyncConfigurer;
pub use entries::{ConfigurerEntry, ExecutorEntry, ExternalSettings, SettingsLoader, SiteEntry};
pub use plan::{Definition, Plan};
pub use receivers::{Receiver, ReceiverType};
pub use registry::Registry;
pub use schedules::ScheduleEntry;
pub use scope::{TestScope, in_test_scope, test_scope};
pub use site::Site;
pub use site_options::{RetryOptions, SiteOptions};
pub use startup::{Startup, registry};

/// The name of the executor that a bare `#[async_task]` runs on.
pub const DEFAULT_EXECUTOR: &str = "default";
