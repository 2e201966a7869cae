//! What a child process can still do after `fork`, which copies only the calling thread.
//!
//! Until its first call or first thread, the library has no state that a fork could damage.
//! After that, a child has queues without workers, and locks that nobody will release.

use std::sync::{Once, OnceLock};

use crossbeam_utils::atomic::AtomicCell;

/// Why nothing works in a process for which [`is_broken`] holds.
pub(crate) const REASON: &str = "this process was forked after offhand had started its threads, and it has none of \
                                 them; fork first, before any call, for example in `#[enable_async(before = …)]`";

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Usage {
    Unused,
    /// Unused, in a child that has not yet run `ON_FIRST_USE`.
    UnusedChild,
    Used,
    Broken,
}

static USAGE: AtomicCell<Usage> = AtomicCell::new(Usage::Unused);
static ON_FIRST_USE: OnceLock<fn()> = OnceLock::new();

/// Whether this process was forked from one that had used the library.
#[inline]
pub(crate) fn is_broken() -> bool {
    USAGE.load() == Usage::Broken
}

/// Call this before the library accepts a call or starts a thread.
#[inline]
pub(crate) fn note_use() {
    if let usage @ (Usage::Unused | Usage::UnusedChild) = USAGE.load() {
        note_first_use(usage);
    }
}

#[cold]
fn note_first_use(usage: Usage) {
    watch_for_forks();
    if USAGE.compare_exchange(usage, Usage::Used) == Ok(Usage::UnusedChild) {
        ON_FIRST_USE.get().into_iter().for_each(|restart| restart());
    }
}

/// Has a child run `restart` at its first use. A fork handler itself may not start a thread.
#[cfg(unix)]
pub(crate) fn on_first_use_in_child(restart: fn()) {
    watch_for_forks();
    ON_FIRST_USE.get_or_init(|| restart);
}

fn watch_for_forks() {
    extern "C" fn in_child() {
        USAGE.store(match USAGE.load() {
            Usage::Unused | Usage::UnusedChild => Usage::UnusedChild,
            Usage::Used | Usage::Broken => Usage::Broken,
        });
    }
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| super::os::after_fork_in_child(in_child));
}
