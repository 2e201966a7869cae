//! The time limit of one attempt.

use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::time::Duration;

use crate::context::Context;
use crate::current::CurrentTask;
use crate::engine::{self, Activity, ActivityGuard, Engine};
use crate::ids::ExecutorId;
use crate::sys::park::Deadline;
use crate::sys::unwind::Panic;
use crate::sys::{lock, spawn_or_run};
use crate::task::{Arrival, Claim, EarlyOutcome};
use crate::time::TimerEntry;

/// The limit of an `async` attempt. The timer learns of it only if the body has to wait.
pub(super) struct AsyncLimit {
    deadline: Deadline,
    wake_up: Option<TimerEntry>,
}

impl AsyncLimit {
    pub(super) fn begin(limit: Duration) -> Self {
        Self { deadline: Deadline::after(limit), wake_up: None }
    }

    /// If there is time left, `waker` fires when it is up. It must be the same waker each time.
    pub(super) fn has_expired(&mut self, waker: &Waker) -> bool {
        self.wake_up.get_or_insert_with(|| TimerEntry::new(self.deadline, waker.clone()));
        self.deadline.has_passed()
    }
}

/// Runs a plain body. If it takes longer than `limit`, its call ends without it.
#[inline(never)]
pub(super) fn step_within(
    limit: Duration,
    engine: &Engine,
    claim: &mut Claim,
    task: &CurrentTask,
) -> Result<(), Panic> {
    let (executor, arrival) = (engine.id(), claim.arrival());
    claim.step_or_lose_outcome(task.call(), |outcome| {
        let expiry = Expiry { outcome, executor, arrival, context: Mutex::new(Some(Context::current())) };
        TimerEntry::new(Deadline::after(limit), Arc::new(expiry).into())
    })
}

struct Expiry {
    outcome: EarlyOutcome,
    executor: ExecutorId,
    arrival: Arrival,
    context: Mutex<Option<Context>>,
}

impl Wake for Expiry {
    fn wake(self: Arc<Self>) {
        let Some(engine) = engine::find(self.executor) else { return };
        // The body may return at any moment, and a drain still has to wait for the report.
        let reporting = engine.update(|state| ActivityGuard::begin(&engine, state, Activity::Reporting, self.arrival));
        let Some(mut claim) = self.outcome.claim() else { return };
        claim.request_cancel();
        let mut context = lock(&self.context).take().unwrap_or_default();
        // The failure handler may block, and the timer must not.
        spawn_or_run("offhand-timeout", move || {
            claim.fail(engine.outcomes().timed_out(&claim));
            engine.outcomes().note_failure(&mut claim);
            claim.keep_span_for_report(&mut context);
            let mut claim = Some(claim);
            let mut publish = || claim.take().into_iter().for_each(Claim::publish);
            CurrentTask::run_as_activity(&reporting, || drop(context.around(&mut publish)));
        });
    }
}
