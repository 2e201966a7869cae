//! The end of the process, and waiting until the executors are idle. `exit_state` has the state machine.

mod drain;
mod exit;
mod guard;
mod hook;
mod idle;
mod postponed;
mod report;
mod signals;
mod stuck_in_exit;
mod watchdog;

pub(crate) use drain::{Drain, StallPolicy};
pub use exit::{DrainEvent, on_drain};
pub use guard::{Guard, Signals, drain_after, shutdown, shutdown_async};
pub(crate) use hook::install_hook;
pub use idle::{drain, drain_async};
pub use postponed::PostponedCall;
pub use report::ShutdownReport;
pub(crate) use signals::drain_on_signal;
pub use signals::{ShutdownSignal, shutdown_signal};
