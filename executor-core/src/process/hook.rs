//! The drain for `process::exit`, and for a `main` without a guard.

use std::sync::Once;

use super::exit::{Trigger, drain_process};
use super::watchdog::spawn_or_run;
use crate::backend::detach_this_thread;
use crate::current::{CurrentTask, ThreadUse};
use crate::engine::Excuse;
use crate::exit_state::{self, StoppedThread};
use crate::sys::unwind::contain;
use crate::sys::{fork, log, os};

pub(crate) fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| os::at_exit(hook));
}

extern "C" fn hook() {
    if fork::is_broken() {
        return;
    }
    log::always_use_stderr();
    exit_state::with(|state| {
        state.stop_thread(StoppedThread::InExit);
        state.begin_drain();
    });
    detach_this_thread();
    contain(excuse_this_task);
    // This thread's thread-locals are gone, and handlers and subscribers need theirs.
    let (draining, drained) = std::sync::mpsc::channel::<()>();
    spawn_or_run(move || {
        contain(|| drop(drain_process(Trigger::ExitHook)));
        drop(draining);
    });
    let _ = drained.recv();
}

fn excuse_this_task() {
    if let Some(exemption) = CurrentTask::exempt(Excuse::Exiting) {
        exemption.make_permanent();
    }
    if let ThreadUse::Shared(engine) = CurrentTask::thread_use() {
        engine.backend().shared_threads().into_iter().for_each(|threads| threads.begin_blocking());
    }
}
