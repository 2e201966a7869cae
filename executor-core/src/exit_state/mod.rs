//! How near its end the process is. Executors read it, and `process` drives it.

#[cfg_attr(not(any(unix, windows)), allow(dead_code, reason = "there are no signals"))]
mod machine;

use std::sync::Mutex;

use crossbeam_utils::atomic::AtomicCell;
use machine::ExitState;
pub(crate) use machine::{OutsideCall, Phase, Reaction, StoppedThread};

use crate::sys::runtime::{self, ThreadKind};
use crate::sys::{lock, os};
use crate::task::Arrival;

/// It is locked last, also under an executor's lock.
static STATE: Mutex<ExitState> = Mutex::new(ExitState::new());
/// A copy that needs no lock.
static PHASE: AtomicCell<Phase> = AtomicCell::new(Phase::Running);

/// Executors read this under their lock, so a change applies once each has been locked.
pub(crate) fn phase() -> Phase {
    PHASE.load()
}

pub(crate) fn with<R>(change: impl FnOnce(&mut ExitState) -> R) -> R {
    let mut state = lock(&STATE);
    let result = change(&mut state);
    PHASE.store(state.phase());
    result
}

/// What becomes of a call from this thread, which runs no task.
pub(crate) fn outside_call() -> OutsideCall {
    if !phase().is_draining() {
        return OutsideCall::Accept(Arrival::Early);
    }
    lock(&STATE).outside_call(|| os::is_main_thread() && runtime::thread_kind() == ThreadKind::Plain)
}
