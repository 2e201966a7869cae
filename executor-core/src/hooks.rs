//! What the sibling crates call, grouped by who calls it. None of it is public API.

/// For the code that the attributes expand to.
pub mod macros {
    pub use inventory;

    pub use crate::error_view::{ErrorView, ViewError, no_error};
    pub use crate::schedule::RunToken;
    pub use crate::setup::{CallSite, RetryOptions, SiteOptions, WithOptions};
    pub use crate::setup::{ConfigurerEntry, DEFAULT_EXECUTOR, ExecutorEntry, Site, SiteEntry};
    pub use crate::setup::{ReceiverType, ScheduleEntry};
    pub use crate::setup::{call, call_async, call_retrying, call_retrying_async};
    pub use crate::shape::{ExactResultShape, ResultShape, ReturnShape, SendShape, Shape, ValueShape};
    pub use crate::task::{BodyKind, Key, is_bulky};
}

/// For the facade's `#[enable_async]` and `builder()`.
pub mod startup {
    pub use crate::process::drain_after;
    pub use crate::setup::{ExternalSettings, SettingsLoader, Startup, exit_unstarted};
}

/// For whoever reads settings or checks the set-up.
pub mod settings {
    pub use crate::config::{Field, Options, SETTINGS, Setting, Value, faults_in_change};
    pub use crate::executor::{
        nearest, options_of, options_of_mut, problem_of, problem_of_all, problem_of_none, reconfigure,
    };
    pub use crate::setup::{DEFAULT_EXECUTOR, Definition, ExecutorEntry, Plan, Registry, in_test_scope, registry};
    pub use crate::time::duration;
}

/// For the `metrics` feature.
pub mod metrics {
    pub use crate::context::{TimeRecorder, TimedCall};
    pub use crate::observe::{ExecutorView, Observer, observe};
}

/// For executors whose calls go through a broker.
pub mod broker {
    pub use crate::context::{capture_calls, is_captured};
    pub use crate::engine::Saturation;
    pub use crate::failure::FailureDetail;
    pub use crate::process::{DrainEvent, PostponedCall, on_drain};
    pub use crate::remote::*;
    pub use crate::retry::{Backoff, CallPolicy, RetryPolicy};
    pub use crate::schedule::{Overrun, StoredSchedule};
    pub use crate::setup::Receiver;
}

pub use crate::sys::lock;
pub use crate::sys::log::warn;
