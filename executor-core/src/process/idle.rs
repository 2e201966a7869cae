//! Finding a moment at which several executors are all idle.

use std::sync::Arc;
use std::task::{Poll, Waker};

use super::postponed;
use crate::context::Inherited;
use crate::current::{self, CurrentTask};
use crate::engine::{self, Condition, Engine, Excuse, Waiter};
use crate::sys::fork;
use crate::sys::park::Deadline;
use crate::virtual_time;

/// Waits for a condition to hold on several executors at once.
pub(super) struct AllIdle {
    condition: Condition,
    /// The executor that was last found busy.
    waiter: Option<Waiter>,
    /// In a test scope, the wait for the moment at which to skip a pause.
    quiet: Option<Box<Self>>,
}

impl AllIdle {
    pub(super) fn new(condition: Condition) -> Self {
        Self { condition, waiter: None, quiet: None }
    }

    /// If the condition does not hold, `waker` fires when that may have changed.
    pub(super) fn poll(&mut self, engines: impl Fn() -> Vec<Arc<Engine>>, waker: &Waker) -> bool {
        loop {
            self.skip_pauses(&engines, waker);
            let holds = self.holds(&engines, waker);
            // Only now has every task ended that may still have had its transaction open.
            if !holds || !postponed::make_calls(&engines()) {
                return holds;
            }
        }
    }

    /// Moves a test scope's clock whenever only time can bring its executors further.
    fn skip_pauses(&mut self, engines: &impl Fn() -> Vec<Arc<Engine>>, waker: &Waker) {
        let in_scopes = || engines().into_iter().filter(|engine| engine.scope().is_some()).collect::<Vec<_>>();
        let end_of_pause =
            |engine: &Arc<Engine>| Some((engine.update(|state| state.end_of_next_pause(waker))?, engine.scope()?));
        while !in_scopes().is_empty()
            && self.quiet.get_or_insert_with(|| Self::new(Condition::Quiet).into()).holds(&in_scopes, waker)
            && let Some((end, scope)) = in_scopes().iter().filter_map(end_of_pause).min()
        {
            virtual_time::skip_to(scope, end);
        }
    }

    /// One pass is not enough: a task may call an executor that has been passed, and then end. Two
    /// passes with no call admitted in between are.
    fn holds(&mut self, engines: &impl Fn() -> Vec<Arc<Engine>>, waker: &Waker) -> bool {
        let mut poll = |engine: &Arc<Engine>| {
            Some((engine.id(), self.waiter.insert(Waiter::new(engine, self.condition)).poll(waker)?))
        };
        let mut previous = None;
        while let Some(admitted) = engines().iter().map(&mut poll).collect::<Option<Vec<_>>>() {
            if previous.as_ref() == Some(&admitted) {
                return true;
            }
            previous = Some(admitted);
        }
        false
    }
}

/// The executors that this thread's calls go to.
pub(super) fn engines_in_scope() -> impl Fn() -> Vec<Arc<Engine>> {
    let scope = Inherited::current().scope;
    move || engine::all().into_iter().filter(|engine| engine.scope() == scope).collect()
}

fn idle_poller() -> impl FnMut(&Waker) -> bool {
    let (engines, exemption) = (engines_in_scope(), CurrentTask::exempt(Excuse::Draining));
    let mut idle = AllIdle::new(if exemption.is_some() { Condition::IdleButForDrains } else { Condition::Idle });
    move |waker| {
        let _until_the_wait_ends = &exemption;
        fork::is_broken() || idle.poll(&engines, waker)
    }
}

/// Blocks until every executor is idle, follow-up calls and retries included. It closes nothing, ends no
/// pause, and does not wait for a delayed call that is not yet due. Called from a task, it does not wait for that task.
///
/// To stop a program, call [`shutdown`](crate::shutdown) instead. `drain` tells no task to stop,
/// and does not return while calls keep coming.
#[track_caller]
pub fn drain() {
    current::warn_if_async("drain()", "drain_async().await");
    current::wait(Deadline::Never, idle_poller());
}

/// As [`drain`], for async code.
pub async fn drain_async() {
    let mut is_idle = idle_poller();
    std::future::poll_fn(move |cx| if is_idle(cx.waker()) { Poll::Ready(()) } else { Poll::Pending }).await;
}
