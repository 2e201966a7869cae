//! The work that no call of the program's starts, and that therefore waits until the program is set up.

use std::fmt::Display;
use std::panic::Location;
use std::sync::Arc;

use super::plan::cite;
use super::receivers::Receivers;
use super::registry::Registry;
use super::{reminder, scope, startup};
use crate::executor::{SetupError, problem_of_all};
use crate::sys::park::{Parker, park_forever};
use crate::sys::{fork, log};
use crate::{current, process};

/// Says that the program is set up, so that its schedules start and its workers take calls from a broker.
///
/// Call it after everything that those need, such as a connection pool and each receiver for
/// [`provide`](crate::provide), is in place. Calls that the program makes itself never wait for this.
/// A second call does nothing. In a [`test_scope`](crate::test_scope) it starts the schedules within
/// that scope, on its clock.
///
/// # Errors
/// Every problem of the set-up, and each receiver that was not provided. Nothing is started then.
#[track_caller]
pub fn start_background() -> Result<(), SetupError> {
    if fork::is_broken() {
        return Err(SetupError::new(vec![problem_of_all(fork::REASON.into())]));
    } else if let Some(registry) = scope::current() {
        return start_schedules(&registry);
    }
    let location = Location::caller();
    let too_early = "the executors are still being set up; start the background work from `main`";
    let registry = startup::registry(|| cite("start_background()", location))
        .ok_or_else(|| SetupError::new(vec![problem_of_all(too_early.into())]))?;
    registry.check_variables()?;
    start_schedules(registry)?;
    reminder::cancel();
    registry.external_settings().start_background(registry);
    Ok(())
}

fn start_schedules(registry: &Registry) -> Result<(), SetupError> {
    let problems = &registry.plan.problems;
    if problems.is_empty() { registry.start_schedules() } else { Err(SetupError::new(problems.clone())) }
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

/// Registers the value on which `T`'s `#[scheduled]` methods are called, and on which a worker calls
/// its `remote` methods.
///
/// Call it before [`start_background`](crate::start_background), which takes the last value of each
/// type. In a [`test_scope`](crate::test_scope) the value belongs to that scope.
pub fn provide<T: Send + Sync + 'static>(receiver: Arc<T>) {
    Receivers::insert(scope::current().as_ref().map(|registry| &registry.receivers), receiver);
}
