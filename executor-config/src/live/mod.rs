//! The settings in a running process: applied at start-up, printed, reloaded and watched.

mod applied;
mod effective;
mod late_variables;
mod reload;
mod store;
mod watch;

pub use effective::{EffectiveSetting, EffectiveSettings};
pub use reload::{Change, Reloaded};
pub use store::SettingsStore;
pub use watch::Watch;
