//! Finding a moment at which several executors are all idle.

use std::sync::Arc;
use std::task::{Poll, Waker};

use crate::context::Inherited;
use crate::engine::{Absence, Engine, Goal, live};
use crate::sys::park::{Deadline, Parker};

/// Whether all of `engines()` were idle at once. If not, `waker` fires when that may have changed.
///
/// One pass is not enough: a task may call an executor that has been passed, and then end. Two
/// idle passes with no call admitted in between are.
pub(super) fn poll_all_idle(engines: impl Fn() -> Vec<Arc<Engine>>, goal: Goal, waker: &Waker) -> bool {
    let pass =
        || engines().iter().map(|engine| Some((engine.id, engine.poll_goal(goal, waker)?))).collect::<Option<Vec<_>>>();
    let mut previous = None;
    while let Some(admitted) = pass() {
        if previous.as_ref() == Some(&admitted) {
            return true;
        }
        previous = Some(admitted);
    }
    false
}

fn idle_poller() -> impl Fn(&Waker) -> bool {
    let scope = Inherited::current().scope;
    let absence = Absence::for_drain();
    move |waker| {
        let engines = || live::all().into_iter().filter(|engine| engine.scope == scope).collect();
        poll_all_idle(engines, if absence.is_some() { Goal::IdleButForDrains } else { Goal::Idle }, waker)
    }
}

/// Blocks until every executor is idle, follow-up calls included. It closes nothing, and ends no
/// pause. Called from a task, it does not wait for that task.
///
/// The locals of `main` drop before the exit drain, so call this where tasks need one of them.
pub fn drain() {
    Parker::new().wait(Deadline::Never, idle_poller());
}

/// As [`drain`], for async code.
pub async fn drain_async() {
    let is_idle = idle_poller();
    std::future::poll_fn(move |cx| if is_idle(cx.waker()) { Poll::Ready(()) } else { Poll::Pending }).await;
}
