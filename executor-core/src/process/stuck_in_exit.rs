//! Tasks that called `exit` while another thread was exiting. std stops them for good.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use crate::engine::{CallFrame, DrainExemption, Engine, Excuse, Role};
use crate::sys::lock;
use crate::sys::os::OsThread;

static EXCUSED: Mutex<BTreeSet<OsThread>> = Mutex::new(BTreeSet::new());

/// Stops waiting for such tasks.
pub(super) fn excuse_tasks(engines: &[Arc<Engine>]) {
    let mut calls: Vec<_> = engines.iter().flat_map(|engine| calls_with_threads(engine)).collect();
    // A thread's innermost call has the others in its chain.
    calls.sort_by_key(|(_, frame)| std::cmp::Reverse(frame.chain().count()));
    for (thread, frame) in calls {
        if thread.is_stuck_in_exit() && lock(&EXCUSED).insert(thread) {
            DrainExemption::begin(&frame, Excuse::Exiting).make_permanent();
            replace_shared_thread(engines, thread);
        }
    }
}

fn calls_with_threads(engine: &Engine) -> Vec<(OsThread, CallFrame)> {
    let id = engine.id();
    let mut calls: Vec<_> = engine.read(|state| {
        let calls = state.slots().running_calls();
        calls.filter_map(|call| Some((call.thread?, CallFrame::new(id, call.role, call.outer)))).collect()
    });
    let shared = shared_threads_of(engine).into_iter();
    calls.extend(shared.map(|thread| (thread, CallFrame::new(id, Role::Slot, None))));
    calls
}

fn shared_threads_of(engine: &Engine) -> Vec<OsThread> {
    engine.backend().shared_threads().map(|threads| threads.os_threads()).unwrap_or_default()
}

fn replace_shared_thread(engines: &[Arc<Engine>], thread: OsThread) {
    let owners = engines.iter().filter(|engine| shared_threads_of(engine).contains(&thread));
    owners.filter_map(|engine| engine.backend().shared_threads()).for_each(|threads| threads.begin_blocking());
}
