//! The settings in a running process: applied at start-up, printed, reloaded and watched.

mod effective;
mod reload;
mod tuned;
mod tuning;
mod watch;

pub use effective::{EffectiveSetting, EffectiveSettings};
pub use reload::{Change, Reloaded};
pub use tuning::Tuning;
pub use watch::Watch;
