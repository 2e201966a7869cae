//! Blocking the current thread, without stalling the other tasks that need it.

use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Instant;

use super::starvation;
use super::task::{CurrentTask, ThreadUse};
use super::wait_set::WaitSet;
use crate::context::Inherited;
use crate::engine::SharedThreads;
use crate::sys::park::{Deadline, Parker};
use crate::sys::runtime::{self, ThreadKind};
use crate::sys::{lock, log};
use crate::task::JoinRef;

/// A thread that may park, because its other tasks have moved elsewhere if they can.
pub(crate) struct BlockedThread<'a> {
    parker: Parker,
    shared: Option<(&'a dyn SharedThreads, Instant)>,
}

impl BlockedThread<'_> {
    pub(crate) fn waker(&self) -> &Waker {
        self.parker.waker()
    }

    /// It may return early.
    pub(crate) fn park(&self, deadline: Deadline) {
        let next_check = self.shared.map_or(Deadline::Never, |(threads, since)| threads.ensure_replacement(since));
        self.parker.park(deadline.min(next_check));
    }
}

impl Drop for BlockedThread<'_> {
    fn drop(&mut self) {
        if let Some((threads, _)) = self.shared {
            threads.end_blocking();
        }
    }
}

/// Runs `code`, which parks. A tokio worker or a lightweight executor's thread is replaced meanwhile.
pub(crate) fn blocking<R>(parker: Parker, code: impl FnOnce(&BlockedThread<'_>) -> R) -> R {
    let thread_use = CurrentTask::thread_use();
    let shared = if let ThreadUse::Shared(engine) = &thread_use { engine.backend().shared_threads() } else { None };
    let shared = shared.inspect(|threads| threads.begin_blocking()).map(|threads| (threads, Instant::now()));
    let thread = BlockedThread { parker, shared };
    runtime::block_in_place(|| code(&thread))
}

/// Polls `is_ready`, and parks in between. False if the deadline came first.
pub(crate) fn wait(deadline: Deadline, is_ready: impl FnMut(&Waker) -> bool) -> bool {
    poll_until(deadline, is_ready, |thread| thread.park(deadline))
}

/// As [`wait`], for a wait on calls. The current task enters the graph of waits while it is parked.
#[inline]
pub(crate) fn block_on(deadline: Deadline, mut is_ready: impl FnMut(&Waker) -> bool) -> bool {
    let wait_set = || CurrentTask::with(CurrentTask::existing_wait_set).flatten();
    // While this wait lasts, a `ready()` further out is not what the task waits for.
    let outer_room = wait_set().map(|waits| waits.replace_awaited_room(Default::default()));
    let is_ready = poll_until(deadline, &mut is_ready, |thread| {
        let entry = wait_set().map(|waits| waits.suspend(thread.waker()));
        if !matches!(entry, Some(None)) {
            thread.park(deadline);
        }
    });
    wait_set().map(|waits| waits.replace_awaited_room(outer_room.unwrap_or_default()));
    is_ready
}

#[inline]
fn poll_until(deadline: Deadline, mut is_ready: impl FnMut(&Waker) -> bool, park: impl Fn(&BlockedThread<'_>)) -> bool {
    let parker = Parker::new();
    if is_ready(parker.waker()) {
        return true;
    }
    let park_until_ready = |thread: &BlockedThread<'_>| {
        while !deadline.has_passed() {
            park(thread);
            if is_ready(thread.waker()) {
                return true;
            }
        }
        false
    };
    !deadline.has_passed() && blocking(parker, park_until_ready)
}

/// Keeps a thread from its next call while a stand-in has its slot, as there would be one body too many.
#[cold]
pub(crate) fn wait_for_slot(waits: &Arc<WaitSet>) {
    blocking(Parker::new(), |thread| {
        loop {
            let _entry = waits.suspend(thread.waker());
            if !waits.is_lent() {
                return;
            }
            thread.park(Deadline::Never);
        }
    });
}

/// Notes that the code on this thread awaits `call`, so that it does not wait for a slot in vain.
pub(crate) fn want<R>(call: &JoinRef<R>) {
    match CurrentTask::with(CurrentTask::wait_set).flatten() {
        Some(waits) => waits.want(call.share()),
        None if runtime::is_library_thread() => starvation::watch(call.share()),
        None => {}
    }
}

/// Warns, once for each place in the program, of a blocking function that stalls a runtime.
#[track_caller]
pub(crate) fn warn_if_async(function: &str, instead: &str) {
    static WARNED: Mutex<BTreeSet<&'static Location<'static>>> = Mutex::new(BTreeSet::new());
    // Blocking is the usual way to wait in a test.
    let stalls = runtime::thread_kind() == ThreadKind::Local && Inherited::current().scope.is_none();
    let location = Location::caller();
    if stalls && lock(&WARNED).insert(location) {
        log::warn(format_args!(
            "`{function}` at {}:{} blocks a current-thread runtime or a `LocalSet`, whose other tasks and sockets \
             stand still meanwhile; write `{instead}`",
            location.file(),
            location.line()
        ));
    }
}
