//! One run of a schedule. It is over when its call has ended and its body is gone.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::{Wake, Waker};

use super::Scheduler;
use super::trigger::Moment;
use crate::current::CurrentTask;
use crate::engine::{Activity, ActivityGuard, Engine};
use crate::handle::TaskHandle;
use crate::observe::RunOutcome;
use crate::sys::{lock, spawn_or_run};
use crate::task::Arrival;
use crate::time::Due;

/// Gives the outcome of a call that has ended. Otherwise the waker fires when it ends.
type PeekOutcome = dyn Fn(&Waker) -> Option<RunOutcome> + Send;

/// The handle of a run, without its types.
pub struct ScheduledCall(Box<PeekOutcome>);

impl<T: 'static, E: 'static> From<TaskHandle<T, E>> for ScheduledCall {
    fn from(handle: TaskHandle<T, E>) -> Self {
        Self(Box::new(move |waker| handle.peek_outcome(waker).map(RunOutcome::of)))
    }
}

/// The body holds this, because a plain body may outlast its call's `timeout`.
#[derive(Clone)]
pub struct RunToken(Arc<Run>);

struct Run {
    scheduler: Weak<Scheduler>,
    schedule: usize,
    due: Due,
    began: OnceLock<Moment>,
    call: Mutex<Option<ScheduledCall>>,
}

impl RunToken {
    pub(super) fn new(scheduler: &Arc<Scheduler>, schedule: usize, due: Due) -> Self {
        Self(Arc::new(Run {
            scheduler: Arc::downgrade(scheduler),
            schedule,
            due,
            began: OnceLock::new(),
            call: Mutex::default(),
        }))
    }

    /// The body calls this first. Only the first attempt counts.
    pub fn begin(&self) {
        if let Some(scheduler) = self.0.scheduler.upgrade() {
            self.0.began.get_or_init(|| scheduler.now());
        }
    }

    pub(super) fn follow(self, call: ScheduledCall, engine: &Arc<Engine>) {
        *lock(&self.0.call) = Some(call);
        let Some((failed, RunOutcome::Failed(_))) = self.0.take_ended() else { return };
        // The failure handler may block, and this may be the timer's thread.
        let reporting = engine.update(|state| ActivityGuard::begin(engine, state, Activity::Reporting, Arrival::Early));
        spawn_or_run("offhand-report", move || CurrentTask::run_as_activity(&reporting, || drop((failed, self))));
    }
}

impl Run {
    /// Records the call's outcome, if it has one. That stays unread, so dropping the call reports a failure.
    fn take_ended(self: &Arc<Self>) -> Option<(ScheduledCall, RunOutcome)> {
        let mut call = lock(&self.call);
        let outcome = (call.as_ref()?.0)(&self.clone().into())?;
        let ended = call.take()?;
        drop(call);
        if let Some(scheduler) = self.scheduler.upgrade() {
            let began = self.began.get().copied().unwrap_or_else(|| scheduler.now());
            scheduler.schedules[self.schedule].status.set_last_run(began.wall.to_wall(), outcome);
        }
        Some((ended, outcome))
    }
}

/// The call holds this waker until it ends.
impl Wake for Run {
    fn wake(self: Arc<Self>) {
        drop(self.take_ended());
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Some(scheduler) = self.scheduler.upgrade() {
            scheduler.end_run(self.schedule, self.due, self.began.get().map(|began| began.monotonic));
        }
    }
}
