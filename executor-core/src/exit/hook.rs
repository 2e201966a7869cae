//! The drain for `process::exit`, and for a `main` without a guard.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::{Patience, drain_for_exit};
use crate::engine::{Absence, detach_this_thread, live};
use crate::sys::os;
use crate::sys::unwind::contain;

/// The process that installed the hook. A forked child has none of the workers.
static OWNER: OnceLock<u32> = OnceLock::new();

static IS_RUNNING: AtomicBool = AtomicBool::new(false);

/// Whether some thread is inside `exit`, with whatever locks it had.
pub(super) fn is_running() -> bool {
    IS_RUNNING.load(SeqCst)
}

pub(crate) fn install_hook() {
    OWNER.get_or_init(|| {
        os::at_exit(hook);
        std::process::id()
    });
}

extern "C" fn hook() {
    if OWNER.get() != Some(&std::process::id()) {
        return;
    }
    IS_RUNNING.store(true, SeqCst);
    detach_this_thread();
    // Neither of these ever ends, as the process does first.
    std::mem::forget(live::Exiting::begin());
    contain(|| Absence::for_exit().map_or((), Absence::make_permanent));
    let drain = || contain(|| drain_for_exit(Patience::Limited));
    if live::all().is_empty() {
        return drain();
    }
    // This thread's thread-locals are gone, and handlers and subscribers need theirs.
    match std::thread::Builder::new().name("offhand-drain".into()).spawn(drain) {
        Ok(thread) => drop(thread.join()),
        Err(_) => drain(),
    }
}
