//! The end of the process, and waiting until the executors are idle.

mod farewell;
mod hook;
mod idle;
mod patience;
#[cfg(unix)]
mod signals;

use std::panic::resume_unwind;
use std::pin::pin;
use std::task::Poll;

pub use farewell::{DrainEvent, on_drain};
pub(crate) use farewell::{Farewell, Patience};
pub(crate) use hook::install_hook;
pub use idle::{drain, drain_async};

use crate::engine::{Absence, detach_this_thread, live};
use crate::sys::unwind::catch;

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
        #[cfg(unix)]
        if signals == Signals::Drain {
            signals::install();
        }
        #[cfg(not(unix))]
        let _ = signals;
        Self(())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        detach_this_thread();
        let _absence = Absence::for_exit();
        let _exiting = live::Exiting::begin();
        drain_for_exit(Patience::Endless);
    }
}

fn drain_for_exit(patience: Patience) {
    yield_to_signal();
    let mut farewell = Farewell::of_process(patience);
    farewell.wait();
    yield_to_signal();
    farewell.close();
    yield_to_signal();
}

/// Once a signal has come, it is the signal that ends the process.
fn yield_to_signal() {
    #[cfg(unix)]
    if signals::was_received() {
        crate::sys::park::park_forever();
    }
}

/// Awaits `body`, and then the drain, also after a panic. The runtime stays free meanwhile to
/// drive the sockets that tasks depend on.
pub async fn drain_after<F: Future>(guard: Guard, body: F) -> F::Output {
    let outcome = {
        let mut body = pin!(body);
        let poll = |cx: &mut std::task::Context<'_>| {
            catch(|| body.as_mut().poll(cx)).map_or_else(|panic| Poll::Ready(Err(panic)), |poll| poll.map(Ok))
        };
        std::future::poll_fn(poll).await
    };
    let (drain, drained) = async_task::spawn(async { drop(guard) }, drop);
    // Without a thread, dropping the closure drops the guard, which drains right here.
    drop(std::thread::Builder::new().name("offhand-drain".into()).spawn(|| drain.run()));
    drained.fallible().await;
    outcome.unwrap_or_else(|panic| resume_unwind(panic.into_payload()))
}
