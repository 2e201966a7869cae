//! The drain for `process::exit`, and for a `main` without a guard.

use std::sync::OnceLock;

use super::{Patience, drain_for_exit};
use crate::engine::{Absence, live};
use crate::support::os;
use crate::support::unwind::contain;

/// The process that installed the hook. A forked child has none of the workers.
static OWNER: OnceLock<u32> = OnceLock::new();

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
    // Neither of these ever ends, as the process does first.
    std::mem::forget(live::Exiting::begin());
    contain(|| std::mem::forget(Absence::for_exit()));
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
