//! The work that no call of the program's starts, and that therefore waits until the program is set up.

use std::fmt::Display;
use std::panic::Location;

use super::plan::cite;
use super::{reminder, scope, startup};
use crate::executor::{SetupError, problem_of_all};
use crate::sys::log;
use crate::sys::park::{Parker, park_forever};
use crate::{current, process};

/// Says that the program is set up, so that its workers may take calls from a broker.
///
/// Call it after everything that remote tasks need, such as a connection pool, is in place. Until
/// then those calls wait on the broker. Calls that the program makes itself never wait for this.
/// A second call does nothing, and so does a call in a [`test_scope`](crate::test_scope).
///
/// # Errors
/// Every problem of the set-up. Nothing is started then.
#[track_caller]
pub fn start_background() -> Result<(), SetupError> {
    if scope::in_test_scope() {
        return Ok(());
    }
    let location = Location::caller();
    let too_early = "the executors are still being set up; start the background work from `main`";
    let registry = startup::registry(|| cite("start_background()", location))
        .ok_or_else(|| SetupError::new(vec![problem_of_all(too_early.into())]))?;
    if !registry.plan.problems.is_empty() {
        return Err(SetupError::new(registry.plan.problems.clone()));
    }
    registry.check_variables()?;
    reminder::cancel();
    registry.external_settings().start_background(registry);
    Ok(())
}

/// Starts the [background work](start_background), and keeps the process alive for it.
///
/// It never returns. SIGTERM or SIGINT drains the executors and ends the process, also if the
/// program has called [`shutdown_signal`](crate::shutdown_signal). If the set-up has a problem,
/// this prints it and exits with status 1.
#[track_caller]
pub fn serve() -> ! {
    current::warn_if_async("serve()", "offhand::start_background()?; offhand::shutdown_signal().await");
    current::blocking(Parker::new(), |_| process::drain_on_signal());
    start_background().unwrap_or_else(|error| exit_unstarted(error));
    current::blocking(Parker::new(), |_| park_forever())
}

/// Says why the program cannot start, and exits with status 1.
pub fn exit_unstarted(error: impl Display) -> ! {
    log::stderr_line(format_args!("cannot start: {error}"));
    std::process::exit(1)
}
