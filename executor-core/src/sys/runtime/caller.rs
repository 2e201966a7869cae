//! Recognising a thread that tokio depends on, and blocking there without a deadlock.

use std::cell::Cell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::thread;

use tokio::runtime::{self, Handle, RuntimeFlavor};
use tokio::task::{self, coop};

use super::library;
use super::thread_kind::ThreadKind;
use crate::sys::unwind::catch;

pub(crate) type RuntimeId = runtime::Id;

// This is set around a body that a `Local` thread waits for, where our runtime hides the caller's.
scoped_tls::scoped_thread_local!(static BLOCKS_LOCAL_THREAD: ());

/// The current runtime, unless it is the library's.
pub(crate) fn current_id() -> Option<RuntimeId> {
    Handle::try_current().ok().map(|handle| handle.id()).filter(|id| Some(*id) != library::id())
}

pub(crate) fn thread_kind() -> ThreadKind {
    if BLOCKS_LOCAL_THREAD.is_set() {
        return ThreadKind::Local;
    }
    match (flavor(), runtime::worker_index()) {
        (Some(RuntimeFlavor::MultiThread), Some(_)) => ThreadKind::Worker,
        (Some(_), Some(_)) => ThreadKind::Local,
        // A task that no worker polls belongs to a `LocalSet`, or is a `spawn_blocking` closure.
        (Some(_), None) if task::try_id().is_some() && has_budget() => ThreadKind::Local,
        _ => ThreadKind::Plain,
    }
}

fn flavor() -> Option<RuntimeFlavor> {
    Handle::try_current().ok().map(|handle| handle.runtime_flavor())
}

/// Whether tokio is polling a future here. Only then can the cooperative budget run out.
fn has_budget() -> bool {
    let spend = || coop::has_budget_remaining().then(|| coop::poll_proceed(&mut Context::from_waker(Waker::noop())));
    // Dropping the first unit, unused, puts the whole budget back.
    let _refund = spend();
    (0..=u8::MAX).any(|_| spend().map(|unit| unit.map(|unit| unit.made_progress())).is_none())
}

/// Runs `code`, which blocks. A worker of a multi-thread runtime passes its other tasks on first.
pub(crate) fn block_in_place<R>(code: impl FnOnce() -> R) -> R {
    if thread_kind() == ThreadKind::Worker { try_block_in_place(code).unwrap_or_else(|code| code()) } else { code() }
}

/// Gives `code` back if tokio refuses, which it does by a panic.
fn try_block_in_place<R, F: FnOnce() -> R>(code: F) -> Result<R, F> {
    let mut code = Some(code);
    match catch(|| task::block_in_place(|| code.take().expect("it is taken once")())) {
        Ok(result) => Ok(result),
        Err(panic) => Err(code.unwrap_or_else(|| std::panic::resume_unwind(panic.into_payload()))),
    }
}

/// Runs a body with our runtime current, on a thread that may belong to another runtime.
///
/// A future cannot be woken on a current-thread runtime that it blocks. So an `async` body names a
/// `helper` thread, to which it moves there. If that thread does not start, `code` is dropped.
pub(crate) fn run_blocking_body(helper: Option<&str>, code: impl FnOnce() + Send) {
    let Err(code) = outside_callers_runtime(|| library::within(code)) else { return };
    if thread_kind() == ThreadKind::Plain {
        return unbudgeted(code);
    }
    let code = || BLOCKS_LOCAL_THREAD.set(&(), code);
    let Some(name) = helper.filter(|_| runtime::worker_index().is_some()) else { return unbudgeted(code) };
    thread::scope(|scope| {
        drop(thread::Builder::new().name(format!("{}-caller", name.escape_debug())).spawn_scoped(scope, code));
    });
}

/// Leaves a multi-thread runtime for `code`, so that it may use `Handle::block_on`.
fn outside_callers_runtime<F: FnOnce()>(code: F) -> Result<(), F> {
    // `block_in_place` panics in the future that a `LocalSet` runs, and tokio has no way to ask
    // first. Remember the answer, so that each thread panics once.
    thread_local!(static WAS_REFUSED: Cell<bool> = const { Cell::new(false) });
    let may_be_in_block_on = || flavor() == Some(RuntimeFlavor::MultiThread) && task::try_id().is_none();
    match thread_kind() {
        ThreadKind::Worker => try_block_in_place(code),
        ThreadKind::Plain if cfg!(panic = "unwind") && may_be_in_block_on() && !WAS_REFUSED.get() => {
            try_block_in_place(code).inspect_err(|_| WAS_REFUSED.set(true))
        }
        ThreadKind::Plain | ThreadKind::Local => Err(code),
    }
}

/// Runs `code` outside the caller's cooperative budget, which nobody refills while we block.
fn unbudgeted(code: impl FnOnce()) {
    let mut code = Some(code);
    let once = std::future::poll_fn(move |_| Poll::Ready(code.take().map(|code| code())));
    let _ = pin!(task::unconstrained(once)).poll(&mut Context::from_waker(Waker::noop()));
}

/// These check what we assume of tokio beyond its documentation.
#[cfg(test)]
mod tests {
    use tokio::runtime::{Builder, Runtime};
    use tokio::task::LocalSet;

    use super::*;

    fn multi_thread() -> Runtime {
        Builder::new_multi_thread().worker_threads(1).build().unwrap()
    }

    fn in_task(runtime: &Runtime, code: fn() -> ThreadKind) -> ThreadKind {
        runtime.block_on(runtime.spawn(async move { code() })).unwrap()
    }

    #[test]
    fn a_worker_is_recognised_also_after_it_has_passed_its_tasks_on() {
        assert_eq!(in_task(&multi_thread(), thread_kind), ThreadKind::Worker);
        let after_blocking = || {
            task::block_in_place(|| Handle::current().block_on(tokio::spawn(async {})).unwrap());
            thread_kind()
        };
        assert_eq!(in_task(&multi_thread(), after_blocking), ThreadKind::Worker);
    }

    #[test]
    fn threads_that_poll_no_other_task_are_plain() {
        let runtime = multi_thread();
        assert_eq!(thread_kind(), ThreadKind::Plain);
        assert_eq!(runtime.block_on(async { thread_kind() }), ThreadKind::Plain);
        assert_eq!(runtime.block_on(runtime.spawn_blocking(thread_kind)).unwrap(), ThreadKind::Plain);
        assert_eq!(in_task(&runtime, || block_in_place(thread_kind)), ThreadKind::Plain);
    }

    #[test]
    fn a_current_thread_runtime_and_a_local_set_are_local() {
        let runtime = Builder::new_current_thread().build().unwrap();
        assert_eq!(runtime.block_on(async { thread_kind() }), ThreadKind::Local);
        assert_eq!(in_task(&runtime, thread_kind), ThreadKind::Local);
        let spawned = async { task::spawn_local(async { thread_kind() }).await.unwrap() };
        assert_eq!(LocalSet::new().block_on(&multi_thread(), spawned), ThreadKind::Local);
    }

    #[test]
    fn asking_spends_none_of_the_budget() {
        multi_thread().block_on(async {
            assert!(has_budget() && coop::has_budget_remaining());
        });
    }

    #[test]
    fn a_refusal_gives_the_closure_back() {
        let refused = LocalSet::new().block_on(&multi_thread(), async { try_block_in_place(|| ()).is_err() });
        assert!(refused);
    }
}
