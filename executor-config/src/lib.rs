//! Settings files and environment variables for [offhand](https://docs.rs/offhand).
//!
//! Depend on `offhand`, whose `config` feature re-exports all that programs need from here.

// Each module uses only those above it.
mod origin;
mod spelling;

mod error;
mod format;
mod value;

mod source;

mod settings;

mod executors;

mod live;

pub use error::{SettingsError, settings_error};
pub use executors::{BrokerKind, BrokerUrl, Remote, Role};
pub use live::{Change, EffectiveSetting, EffectiveSettings, Reloaded, SettingsStore, Watch};
pub use origin::Origin;
pub use settings::Settings;
pub use value::{Expected, FromSetting};
