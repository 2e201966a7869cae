//! What SIGTERM and SIGINT lead to: a drain, a notification, or the end at once.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::time::Instant;

use super::exit::{Trigger, drain_process};
use super::report::{DrainLog, is_idle, what_is_left};
use super::watchdog::spawn_or_run;
use crate::engine;
use crate::exit_state::{self, Reaction};
use crate::sync::{Latch, LatchWait};
use crate::sys::park::park_forever;
use crate::sys::unwind::contain;
use crate::sys::{fork, log, signal};

static FIRST_SIGNAL: LazyLock<Arc<Latch>> = LazyLock::new(Latch::new);

/// Handles the signals that the program neither ignores nor handles itself.
pub(super) fn install_default_handler() {
    warn_on_error(signal::handle_unless_handled(on_signal));
}

/// From now on a signal drains and ends the process, whatever else handles it.
pub(crate) fn drain_on_signal() {
    let reaction = exit_state::with(|state| state.serve());
    warn_on_error(signal::subscribe(on_signal));
    if let Reaction::Drain(number) = reaction {
        // tokio cannot shut the library's runtime down on a thread of the caller's runtime.
        spawn_or_run(move || drain_and_die(number));
        park_forever();
    }
}

fn warn_on_error(installed: std::io::Result<()>) {
    if let Err(error) = installed {
        log::warn(format_args!("SIGTERM and SIGINT will end the process without a drain: {error}"));
    }
}

/// It runs on the thread that watches for signals, which has to stay free for the second.
fn on_signal(number: i32) {
    match exit_state::with(|state| state.signal(number, Instant::now())) {
        Reaction::Ignore | Reaction::Notify => {}
        Reaction::Drain(number) => spawn_or_run(move || drain_and_die(number)),
        Reaction::DieNow => abandon_and_die(number),
    }
    FIRST_SIGNAL.set();
}

fn drain_and_die(number: i32) -> ! {
    log::always_use_stderr();
    // A forked child would wait for ever for its parent's calls.
    if !fork::is_broken() {
        contain(|| drop(drain_process(Trigger::Signal)));
    }
    signal::die_of(number)
}

fn abandon_and_die(number: i32) -> ! {
    log::always_use_stderr();
    let busy = engine::all().into_iter().filter(|engine| !is_idle(engine));
    let left = busy.map(|engine| format!("abandoning executor `{}`: {}", engine.name(), what_is_left(&engine)));
    let lines: Vec<_> = std::iter::once("a second signal ends the process at once".into()).chain(left).collect();
    DrainLog::default().warn(vec![lines.join("; ")]);
    signal::die_of(number)
}

/// A future that completes on SIGTERM or SIGINT, and on Ctrl-C on Windows. It works on any runtime.
///
/// Give it to your server, for example to axum's `with_graceful_shutdown`. From this call on, a
/// signal no longer begins a drain. It completes the future and raises
/// [`is_shutting_down`](crate::is_shutting_down), and calls are accepted as before. So the server can
/// answer its open requests. The drain begins when `main` returns, and `main`'s exit status is kept.
///
/// A second signal, more than a second after the first, ends the process at once.
///
/// ```no_run
/// # use offhand_core as offhand;
/// # async fn serve_until(_: impl Future<Output = ()>) {}
/// # async fn run() {
/// serve_until(offhand::shutdown_signal()).await;
/// # }
/// ```
pub fn shutdown_signal() -> ShutdownSignal {
    exit_state::with(|state| state.subscribe());
    warn_on_error(signal::subscribe(on_signal));
    ShutdownSignal(FIRST_SIGNAL.wait())
}

/// The future of [`shutdown_signal`].
#[must_use = "signals no longer end the process, so the program has to await this and return from `main`"]
pub struct ShutdownSignal(LatchWait);

impl Future for ShutdownSignal {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        // The process may have forked since the future was made.
        signal::restart_after_fork();
        Pin::new(&mut self.0).poll(cx)
    }
}

impl fmt::Debug for ShutdownSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ShutdownSignal")
    }
}
