//! The steps of the process's drain, which are the same for every way out.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::drain::{Drain, REPORT_LIMIT, STALL_LIMIT, StallPolicy};
use super::report::{LOG_LIMIT, ShutdownReport};
use super::watchdog::run_with_watchdog;
use crate::backend::join_threads_of_ended_executors;
use crate::current::CurrentTask;
use crate::engine::{self, Phase, State};
use crate::sys::park::park_forever;
use crate::sys::unwind::contain;
use crate::sys::{fork, lock, runtime, signal};
use crate::{exit_state, task};

/// How long the exit waits for what bodies left on tokio's blocking threads, such as a file's last write.
const RUNTIME_LIMIT: Duration = Duration::from_secs(5);

/// A step of the process's drain. Each may be announced more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrainEvent {
    /// No more work should be fetched.
    Began,
    /// The executors are idle, or have been given up.
    Ended,
}

type Listener = Arc<dyn Fn(DrainEvent) + Send + Sync>;

static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());
/// The hook's drain and a signal's take their last steps in turn, or one would end the process in the other's.
static LAST_STEPS: Mutex<()> = Mutex::new(());

/// Has `listener` called, on the draining thread, at each step of the process's drain.
pub fn on_drain(listener: impl Fn(DrainEvent) + Send + Sync + 'static) {
    // A listener has threads of its own, which a forked child would wait for in vain.
    fork::note_use();
    lock(&LISTENERS).push(Arc::new(listener));
}

fn announce(event: DrainEvent) {
    let listeners = lock(&LISTENERS).clone();
    listeners.iter().for_each(|listener| contain(|| CurrentTask::run_as_library(|| listener(event))));
}

/// Why the process drains.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
    /// The guard was dropped, or the program called `shutdown`. The process goes on afterwards.
    Program,
    ExitHook,
    Signal,
}

/// The drain must have begun in `exit_state`.
pub(super) fn drain_process(trigger: Trigger) -> ShutdownReport {
    let yield_to_signal = || {
        if trigger != Trigger::Signal && is_ending_by_signal() {
            park_forever();
        }
    };
    yield_to_signal();
    let mut drain = Drain::new(engine::all, StallPolicy::Wait);
    announce(DrainEvent::Began);
    drain.wait_for_early_work();
    exit_state::with(|state| state.end_early_work());
    // Callers that wait for room have to learn that it is too late.
    engine::all().iter().for_each(|engine| engine.update(State::change_rules));
    drain.wait_until_idle();
    yield_to_signal();

    let turn = (trigger != Trigger::Program).then(|| lock(&LAST_STEPS));
    // On Windows, `process::exit` skips the hook, so this may be the last chance.
    let is_last = trigger != Trigger::Program || cfg!(windows);
    if is_last {
        // The executors are still open, so a failure handler can make calls.
        report_unread(task::report_unread);
        drain.wait_until_idle();
    }
    announce(DrainEvent::Ended);
    drain.close();
    if !run_with_watchdog(join_threads_of_ended_executors, STALL_LIMIT, || ()) {
        drain.warn_of_stuck_threads();
    }
    if trigger != Trigger::Program {
        end_process();
    }
    drop(turn);
    yield_to_signal();
    drain.into_report()
}

fn is_ending_by_signal() -> bool {
    // The thread that watches for signals may not have had its turn yet.
    while signal::has_come() && !exit_state::with(|state| state.has_seen_signal()) {
        std::thread::sleep(Duration::from_millis(1));
    }
    exit_state::with(|state| state.is_ending_by_signal())
}

fn end_process() {
    report_unread(task::report_unread_from_now_on);
    // A task that was given up may still be using the runtime.
    if engine::all().iter().all(|engine| engine.phase() != Phase::GivenUp) {
        contain(|| runtime::shut_down(RUNTIME_LIMIT));
    }
}

/// Reports the failures whose handles are still held.
fn report_unread(report: fn()) {
    if task::unread_failures() == 0 {
        return CurrentTask::run_as_library(report);
    }
    if !run_with_watchdog(report, REPORT_LIMIT, task::report_progress) {
        run_with_watchdog(task::print_unread, LOG_LIMIT, task::report_progress);
    }
}
