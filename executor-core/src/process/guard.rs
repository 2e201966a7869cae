//! The drains that the program asks for: by dropping its guard, or through `shutdown`.

use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use super::drain::{Drain, StallPolicy};
use super::exit::{Trigger, drain_process};
use super::idle::engines_in_scope;
use super::report::ShutdownReport;
use super::signals;
use super::watchdog::spawn_or_run;
use crate::backend::detach_this_thread;
use crate::context::Inherited;
use crate::current::{self, CurrentTask};
use crate::engine::{DrainExemption, Excuse};
use crate::exit_state;
use crate::sync::Latch;
use crate::sys::park::Parker;
use crate::sys::unwind::catch;
use crate::sys::{fork, lock, log};

/// What SIGTERM and SIGINT do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Signals {
    /// They drain, and then end the process, unless the program ignores or handles them itself.
    #[default]
    Drain,
    /// Whatever they would do without this library.
    LeaveAlone,
}

/// Dropping this drains every executor and shuts it down, so keep it until the end of `main`.
#[derive(Debug)]
#[must_use = "dropping the guard shuts the executors down; bind it with `let _guard = ...`"]
pub struct Guard(());

impl Guard {
    pub(crate) fn new(signals: Signals) -> Self {
        if signals == Signals::Drain {
            signals::install_default_handler();
        }
        Self(())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        Shutdown::after_main().run_blocking();
    }
}

/// A drain that has begun, and that any thread can carry out.
enum Shutdown {
    Process(Option<DrainExemption>),
    TestScope(Inherited, Option<DrainExemption>),
    /// A forked child has no threads to wait for.
    Nothing,
}

impl Shutdown {
    fn of_process() -> Self {
        if fork::is_broken() {
            return Self::Nothing;
        }
        detach_this_thread();
        exit_state::with(|state| state.begin_drain());
        Self::Process(CurrentTask::exempt(Excuse::Exiting))
    }

    fn after_main() -> Self {
        log::always_use_stderr();
        Self::of_process()
    }

    fn of_current_scope() -> Self {
        let inherited = Inherited::current();
        if inherited.scope.is_some() {
            Self::TestScope(inherited, CurrentTask::exempt(Excuse::Exiting))
        } else {
            Self::of_process()
        }
    }

    fn run(self) -> ShutdownReport {
        match self {
            Self::Process(_exemption) => {
                let report = drain_process(Trigger::Program);
                exit_state::with(|state| state.end_drain());
                report
            }
            Self::TestScope(inherited, _exemption) => {
                let mut drain = Drain::new(inherited.within(engines_in_scope), StallPolicy::GiveUp);
                drain.wait_for_early_work();
                drain.close();
                drain.into_report()
            }
            Self::Nothing => ShutdownReport::default(),
        }
    }

    fn run_blocking(self) -> ShutdownReport {
        current::blocking(Parker::new(), |_| self.run())
    }

    /// The caller's runtime stays free meanwhile, to drive the sockets that tasks depend on.
    async fn run_async(self) -> ShutdownReport {
        let (report, done) = (Arc::new(Mutex::new(None)), Latch::new());
        let (shared_report, finished) = (report.clone(), done.wait());
        spawn_or_run(move || {
            let report = catch(|| self.run()).unwrap_or_default();
            *lock(&shared_report) = Some(report);
            done.set();
        });
        finished.await;
        lock(&report).take().unwrap_or_default()
    }
}

/// Runs the exit drain now, and shuts every executor down. In async code, use [`shutdown_async`].
///
/// Call it before the program closes something that tasks need, such as a connection pool or a log
/// writer. It raises [`is_shutting_down`](crate::is_shutting_down), waits for the accepted calls and
/// their follow-ups, and observes each executor's [`shutdown_timeout`](crate::ExecutorBuilder::shutdown_timeout).
/// In a [`test_scope`](crate::test_scope) it concerns only the executors of that scope.
///
/// ```standalone_crate
/// # use offhand_core as offhand;
/// let pool = offhand::ExecutorBuilder::fixed(2).build()?;
/// let answer = pool.submit(|| 6 * 7);
///
/// assert!(offhand::shutdown().is_complete());
/// assert!(answer.is_finished() && pool.is_shut_down());
/// # Ok::<(), offhand::BoxError>(())
/// ```
#[track_caller]
pub fn shutdown() -> ShutdownReport {
    current::warn_if_async("shutdown()", "shutdown_async().await");
    Shutdown::of_current_scope().run_blocking()
}

/// As [`shutdown`], for async code. Once it has been polled, the drain goes on even if it is dropped.
pub async fn shutdown_async() -> ShutdownReport {
    Shutdown::of_current_scope().run_async().await
}

/// Awaits `body`, and then the drain, also after a panic.
pub async fn drain_after<F: Future>(guard: Guard, body: F) -> F::Output {
    let outcome = {
        let mut body = pin!(body);
        let poll = |cx: &mut std::task::Context<'_>| {
            catch(|| body.as_mut().poll(cx)).map_or_else(|panic| Poll::Ready(Err(panic)), |poll| poll.map(Ok))
        };
        std::future::poll_fn(poll).await
    };
    // This does the guard's work, without blocking the runtime.
    std::mem::forget(guard);
    Shutdown::after_main().run_async().await;
    outcome.unwrap_or_else(|panic| resume_unwind(panic.into_payload()))
}
