//! Spring's `@Async` for Rust.

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
#[cfg(feature = "metrics")]
pub mod metrics;
#[cfg(feature = "config")]
pub mod settings;
mod setup;
mod shared_handle;

pub use offhand_core::*;
pub use offhand_macros::{async_configurer, async_task, enable_async, executor};
#[cfg(feature = "config")]
pub use settings::{Settings, SettingsError};
pub use setup::{Builder, builder};
pub use shared_handle::SharedHandle;
