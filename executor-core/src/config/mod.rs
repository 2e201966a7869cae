//! An executor's settings: what they are, their defaults, and which combinations are impossible.
//!
//! [`Options`] holds what the user set, and resolves to a [`Config`], in which every default is filled in.

mod checks;
mod table;
mod values;

pub use checks::faults_in_change;
pub use table::{Config, Field, Options, SETTINGS, Setting, Value};
pub use values::{Kind, QueueCapacity, RateLimit};
