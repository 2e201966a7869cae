//! Makes the calls of `#[scheduled]` functions when they are due.
//!
//! A schedule is either in the timetable or has one run in progress, so its runs never overlap.

mod run;
mod stored;
mod timetable;
mod trigger;

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Wake, Waker};
use std::time::Duration;

pub use run::{RunToken, ScheduledCall};
pub use stored::{Overrun, StoredSchedule};
use timetable::Timetable;
use trigger::Moment;
pub(crate) use trigger::Trigger;

use crate::config::Kind;
use crate::context::{Inherited, with_delay};
use crate::executor::Executor;
use crate::ids::ScopeId;
use crate::observe::{ScheduleStatus, schedules_have_stopped};
use crate::origin::Origin;
use crate::sys::lock;
use crate::sys::unwind::catch;
use crate::time::{Clock, Due, TimerEntry, Timestamp};

/// Calls the scheduled function, with the token as its argument.
pub(crate) type Starter = Box<dyn Fn(RunToken) -> ScheduledCall + Send + Sync>;

pub(crate) struct Schedule {
    executor: Executor,
    trigger: Trigger,
    start: Starter,
    status: ScheduleStatus,
}

impl Schedule {
    pub(crate) fn new(origin: Origin, executor: Executor, trigger: Trigger, start: Starter) -> Self {
        Self { status: ScheduleStatus::list(executor.engine(), origin, trigger.describe()), executor, trigger, start }
    }

    fn has_stopped(&self) -> bool {
        schedules_have_stopped(self.executor.engine())
    }

    /// The `key` expression runs here. If it panics, a call that panics stands in for the run.
    fn call(&self, token: RunToken) -> ScheduledCall {
        catch(|| (self.start)(token))
            .unwrap_or_else(|panic| self.executor.submit::<_, ()>(|| resume_unwind(panic.into_payload())).into())
    }
}

/// The schedules of the process, or of a test scope. They stop when it is dropped.
pub(crate) struct Scheduler {
    schedules: Vec<Schedule>,
    scope: Option<ScopeId>,
    /// It ignores the pauses that a test scope skips, or a drain would bring one failing run after another.
    clock: Clock,
    waker: Waker,
    /// The timetable, and the timer's entry for the first of its times.
    waiting: Mutex<(Timetable, Option<TimerEntry>)>,
}

struct StartDueRuns(Weak<Scheduler>);

impl Wake for StartDueRuns {
    fn wake(self: Arc<Self>) {
        self.0.upgrade().iter().for_each(Scheduler::start_due_runs);
    }
}

impl Scheduler {
    pub(crate) fn new(schedules: Vec<Schedule>, scope: Option<ScopeId>) -> Arc<Self> {
        Arc::new_cyclic(|this| {
            let (clock, waker) = (Clock::of(scope).detached(), Waker::from(Arc::new(StartDueRuns(this.clone()))));
            Self { schedules, scope, clock, waker, waiting: Mutex::default() }
        })
    }

    pub(crate) fn start(self: &Arc<Self>) {
        let now = self.now();
        self.schedules.iter().enumerate().for_each(|(index, schedule)| self.plan(index, schedule.trigger.first(now)));
        self.start_due_runs();
    }

    /// Moves the clock of a test scope's schedules.
    pub(crate) fn advance(self: &Arc<Self>, duration: Duration) {
        self.clock.skip_to(self.clock.now() + duration);
        self.start_due_runs();
    }

    fn now(&self) -> Moment {
        Moment { monotonic: self.clock.now(), wall: self.clock.wall() }
    }

    fn plan(&self, index: usize, due: Option<Due>) {
        let schedule = &self.schedules[index];
        let due = due.filter(|_| !schedule.has_stopped());
        schedule.status.set_next_run(due.map(|due| self.clock.estimate_on_wall(due).to_wall()));
        due.into_iter().for_each(|due| lock(&self.waiting).0.insert(index, due));
    }

    fn start_due_runs(self: &Arc<Self>) {
        while let Some((index, due)) = self.pop_due() {
            let schedule = &self.schedules[index];
            schedule.status.set_next_run(None);
            if !schedule.has_stopped() {
                self.start_run(index, due);
            }
        }
    }

    /// If nothing is due, this has the timer come back.
    fn pop_due(&self) -> Option<(usize, Due)> {
        let ((timetable, timer_entry), now) = (&mut *lock(&self.waiting), self.now());
        timetable.pop_due(now).or_else(|| {
            *timer_entry =
                timetable.next_look(now).map(|time| TimerEntry::new(self.clock.deadline(time), self.waker.clone()));
            None
        })
    }

    fn start_run(self: &Arc<Self>, index: usize, due: Due) {
        let schedule = &self.schedules[index];
        let token = RunToken::new(self, index, due);
        let start = || schedule.call(token.clone());
        let is_inline = schedule.executor.engine().read(|state| state.config().kind) == Kind::Inline;
        // This may be the timer's thread. A delayed call neither blocks its caller nor meets the rejection policy.
        let start = || if is_inline { start() } else { with_delay(Due::Monotonic, start) };
        let call = self.scope.map(Inherited::in_scope).unwrap_or_default().within(start);
        token.follow(call, schedule.executor.engine());
    }

    fn end_run(self: &Arc<Self>, index: usize, due: Due, began: Option<Timestamp>) {
        let now = self.now();
        self.plan(index, self.schedules[index].trigger.next(due, began.unwrap_or(now.monotonic), now));
        self.start_due_runs();
    }
}
