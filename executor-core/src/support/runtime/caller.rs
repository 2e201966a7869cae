//! Recognising a thread that tokio depends on, and running a body there without a deadlock.
//!
//! tokio has no question for "does this thread drive you?": `spawn_blocking` threads have a task id
//! and a handle too. So we watch what it does here.

use std::cell::Cell;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::{self, coop};

use super::within;
use crate::support::unwind::catch;

// Set around a body that a tokio thread waits for, since our runtime then hides the caller's.
scoped_tls::scoped_thread_local!(static HOLDS_UP_TOKIO: ());

/// Whether other tasks, and the sockets that they use, stand still while this thread does.
pub(crate) fn is_tokio_thread() -> bool {
    let has_local_tasks = |flavor| (task::try_id().is_some() || flavor == RuntimeFlavor::CurrentThread) && has_budget();
    HOLDS_UP_TOKIO.is_set() || flavor().is_some_and(|flavor| is_scheduler() || has_local_tasks(flavor))
}

fn flavor() -> Option<RuntimeFlavor> {
    Handle::try_current().ok().map(|handle| handle.runtime_flavor())
}

/// Whether wake-ups are kept for this thread to deliver later, which it cannot while we block it.
fn is_scheduler() -> bool {
    struct Probe;

    impl Wake for Probe {
        fn wake(self: Arc<Self>) {
            WAS_WOKEN.set(true);
        }
    }

    thread_local!(static WAS_WOKEN: Cell<bool> = const { Cell::new(false) });
    // Always the same one, so that a scheduler does not collect them.
    static PROBE: LazyLock<Waker> = LazyLock::new(|| Arc::new(Probe).into());
    WAS_WOKEN.set(false);
    let _ = pin!(task::yield_now()).poll(&mut Context::from_waker(&PROBE));
    !WAS_WOKEN.get()
}

/// Whether tokio is polling here: only then can the cooperative budget run out.
fn has_budget() -> bool {
    let spend = || coop::has_budget_remaining().then(|| coop::poll_proceed(&mut Context::from_waker(Waker::noop())));
    // Dropping the first unit, unused, puts the whole budget back.
    let _refund = spend();
    (0..=u8::MAX).any(|_| spend().map(|unit| unit.map(|unit| unit.made_progress())).is_none())
}

/// Runs `code`, which blocks and must not unwind, with our runtime current, on a thread that may
/// belong to another. Code that drives a future names a `helper` thread, to which it moves if it
/// could not be woken here; if that does not start, `code` is dropped.
pub(crate) fn borrow_thread(helper: Option<&str>, code: impl FnOnce() + Send) {
    let Some(code) = outside_callers_runtime(|| within(code)) else { return };
    if !is_tokio_thread() {
        return unbudgeted(code);
    }
    let code = || HOLDS_UP_TOKIO.set(&(), code);
    let Some(name) = helper.filter(|_| is_scheduler()) else { return unbudgeted(code) };
    thread::scope(|scope| {
        drop(thread::Builder::new().name(format!("{}-caller", name.escape_debug())).spawn_scoped(scope, code));
    });
}

/// Runs `code` while a multi-thread runtime goes on without this thread, or gives it back.
fn outside_callers_runtime<F: FnOnce()>(code: F) -> Option<F> {
    // Of the future that a `LocalSet` runs, tokio tells only by a panic, and one is enough.
    thread_local!(static WAS_REFUSED: Cell<bool> = const { Cell::new(false) });
    let may_ask = || cfg!(panic = "unwind") && task::try_id().is_none();
    let mut code = Some(code);
    if flavor() == Some(RuntimeFlavor::MultiThread)
        && !HOLDS_UP_TOKIO.is_set()
        && !WAS_REFUSED.get()
        && (may_ask() || is_scheduler())
    {
        WAS_REFUSED.set(catch(|| task::block_in_place(|| code.take().map(|code| code()))).is_err());
    }
    code
}

/// Runs `code` outside the caller's cooperative budget, which nobody refills while we block.
fn unbudgeted(code: impl FnOnce()) {
    let mut code = Some(code);
    let once = std::future::poll_fn(move |_| Poll::Ready(code.take().map(|code| code())));
    let _ = pin!(task::unconstrained(once)).poll(&mut Context::from_waker(Waker::noop()));
}
