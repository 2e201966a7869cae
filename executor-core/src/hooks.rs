//! What the macros and the sibling crates call. None of it is public API.

pub use inventory;

pub use crate::config::{Field, Options, SETTINGS, Setting, Value, faults_in_change};
pub use crate::context::{TimeRecorder, TimedCall};
pub use crate::engine::{Observer, Probe, observe};
pub use crate::error_view::{ErrorView, ViewError, no_error};
pub use crate::executor::{
    nearest, options_of, options_of_mut, problem_of, problem_of_all, problem_of_none, reconfigure,
};
pub use crate::exit::{DrainEvent, drain_after, on_drain};
pub use crate::setup::{
    ConfigurerEntry, DEFAULT_EXECUTOR, Definition, ExecutorEntry, ExternalSettings, Plan, Registry, SettingsLoader,
    Site, SiteEntry, Startup, call, call_async, in_test_scope, registry,
};
pub use crate::shape::{ExactResultShape, ResultShape, ReturnShape, SendShape, Shape, ValueShape};
pub use crate::sys::log::{stderr_line, warn};
pub use crate::task::BodyKind;

/// For executors whose calls go through a broker.
pub mod remote {
    pub use crate::engine::{is_task, must_not_stall};
    pub use crate::failure::FailureDetail;
    pub use crate::remote::*;
}
