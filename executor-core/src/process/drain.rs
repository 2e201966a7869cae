//! The last drain of a set of executors: its deadlines, its progress lines, and giving up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::idle::AllIdle;
use super::report::{DrainLog, LOG_LIMIT, ShutdownReport, is_idle, what_is_left};
use super::stuck_in_exit;
use super::watchdog::{TICK, run_with_watchdog};
use crate::current::CurrentTask;
use crate::engine::{Condition, Engine, Excuse, Phase, State, Waiter};
use crate::exit_state::{self, StoppedThread};
use crate::ids::ExecutorId;
use crate::lifecycle;
use crate::observe::Stats;
use crate::sys::park::{Deadline, Parker};
use crate::sys::stall::Stall;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
pub(super) const STALL_LIMIT: Duration = Duration::from_secs(30);
/// How long the report of one call may take, before the drain goes on without it.
pub(super) const REPORT_LIMIT: Duration = Duration::from_secs(5);
/// How long aborted bodies get to run their destructors.
const ABORT_GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StallPolicy {
    /// Waits as long as it takes, unless a thread has stopped for good with whatever locks it had.
    Wait,
    /// Gives up after `STALL_LIMIT` in which no task has finished.
    GiveUp,
}

pub(crate) struct Drain {
    engines: Box<dyn Fn() -> Vec<Arc<Engine>>>,
    stall_policy: StallPolicy,
    stall: Stall<Vec<(u64, usize)>>,
    began: Instant,
    next_progress_line: Deadline,
    /// It has an entry for each executor that has been brought into the drain.
    deadlines: BTreeMap<ExecutorId, Deadline>,
    log: DrainLog,
    report: ShutdownReport,
}

impl Drain {
    /// `engines` is asked again and again, since tasks may build new executors.
    pub(crate) fn new(engines: impl Fn() -> Vec<Arc<Engine>> + 'static, stall_policy: StallPolicy) -> Self {
        Self {
            engines: Box::new(engines),
            stall_policy,
            stall: Stall::default(),
            began: Instant::now(),
            next_progress_line: Deadline::after(PROGRESS_INTERVAL),
            deadlines: BTreeMap::new(),
            log: DrainLog::default(),
            report: ShutdownReport::default(),
        }
    }

    fn engines(&self) -> Vec<Arc<Engine>> {
        (self.engines)().into_iter().filter(|engine| engine.phase() != Phase::GivenUp).collect()
    }

    /// Returns when the calls from before the drain, and their follow-ups, have ended or been given up.
    /// A drain that may give up also returns if they are stuck while later calls go on ending.
    pub(crate) fn wait_for_early_work(&mut self) {
        self.wait_for(Condition::EarlyWorkDone);
    }

    /// Returns when the executors are idle or given up. They stay open for follow-up calls.
    pub(crate) fn wait_until_idle(&mut self) {
        self.wait_for(Condition::Idle);
    }

    fn wait_for(&mut self, condition: Condition) {
        let (parker, mut all_idle, mut early_stall) = (Parker::new(), AllIdle::new(condition), Stall::default());
        loop {
            let next_deadline = self.enforce_deadlines();
            if all_idle.poll(|| self.engines(), parker.waker()) {
                self.stall = Stall::default();
                return;
            }
            parker.park(next_deadline.min(Deadline::after(TICK)));

            let (engines, stopped_thread) = (self.engines(), exit_state::with(|state| state.stopped_thread()));
            let may_give_up = self.stall_policy == StallPolicy::GiveUp || stopped_thread != StoppedThread::None;
            if engines.iter().any(|engine| engine.read(State::has_early_pause)) {
                // That pause will end by itself, so the silence is no stall.
                (self.stall, early_stall) = Default::default();
            } else if may_give_up && self.stall.duration(progress_of(&engines)) >= STALL_LIMIT {
                self.give_up(&engines, &format!("no task has finished for {STALL_LIMIT:?}"));
            } else if may_give_up
                && condition == Condition::EarlyWorkDone
                && early_stall.duration(early_progress_of(&engines)) >= STALL_LIMIT
            {
                // The traffic would hide the stall for as long as it is accepted.
                return;
            }
            if stopped_thread == StoppedThread::InExit && self.began.elapsed() >= TICK {
                stuck_in_exit::excuse_tasks(&engines);
            }
            if self.next_progress_line.has_passed() && !self.log.is_stuck() {
                self.next_progress_line = Deadline::after(PROGRESS_INTERVAL);
                let busy = self.engines().into_iter().filter(|engine| !is_idle(engine));
                self.log.warn(
                    busy.map(|engine| format!("waiting for executor `{}`: {}", engine.name(), what_is_left(&engine)))
                        .collect(),
                );
            }
        }
    }

    /// Brings new executors into the drain, gives up those whose time is over, and returns the next deadline.
    fn enforce_deadlines(&mut self) -> Deadline {
        let engines = self.engines();
        engines.iter().for_each(|engine| self.include(engine));
        let (overdue, in_time): (Vec<_>, Vec<_>) =
            engines.into_iter().partition(|engine| self.deadlines[&engine.id()].has_passed());
        self.give_up(&overdue, "its shutdown_timeout has passed");
        in_time.iter().map(|engine| self.deadlines[&engine.id()]).min().unwrap_or(Deadline::Never)
    }

    fn include(&mut self, engine: &Arc<Engine>) {
        if self.deadlines.contains_key(&engine.id()) {
            return;
        }
        let timeout = engine.read(|state| state.config().shutdown_timeout);
        let deadline = timeout.and_then(|timeout| self.began.checked_add(timeout));
        self.deadlines.insert(engine.id(), deadline.map_or(Deadline::Never, Deadline::At));
        let ends_held_calls = engine.read(|state| state.deferred().has_calls_beyond(state.drain_window()));
        match lifecycle::configured_phase(engine, Phase::Draining) {
            Phase::Draining if !ends_held_calls => {
                CurrentTask::run_as_library(|| lifecycle::advance_to(engine, Phase::Draining))
            }
            phase => {
                self.report.add_dropped_calls(engine, ends_held_calls);
                self.stop(std::slice::from_ref(engine), phase);
            }
        }
    }

    /// Refuses what is queued, aborts what can be aborted, and stops waiting for the rest.
    fn give_up(&mut self, engines: &[Arc<Engine>], why: &str) {
        let (idle, busy): (Vec<_>, Vec<_>) = engines.iter().cloned().partition(|engine| is_idle(engine));
        // A call that slips in meanwhile is seen at the next look.
        idle.iter().for_each(|engine| lifecycle::advance_to(engine, Phase::Closed));
        if busy.is_empty() {
            return;
        }
        busy.iter().for_each(|engine| self.report.add_unless_idle(engine));
        let line = |engine: &Arc<Engine>| {
            format!("giving up on executor `{}`, as {why}; left unfinished: {}", engine.name(), what_is_left(engine))
        };
        self.log.warn(busy.iter().map(line).collect());
        let with_async_bodies: Vec<_> = busy.iter().filter(|engine| !engine.suspended().is_empty()).collect();
        self.stop(&busy, Phase::Aborted);
        let grace = Deadline::after(ABORT_GRACE);
        for engine in with_async_bodies {
            let mut waiter = Waiter::new(engine, Condition::Idle);
            Parker::new().wait(grace, |waker| waiter.poll(waker).is_some());
        }
        busy.iter().for_each(|engine| engine.update(|state| state.advance_to(Phase::GivenUp)));
    }

    /// Advances the executors to `phase`, which runs the handlers and destructors of their queued calls.
    fn stop(&mut self, engines: &[Arc<Engine>], phase: Phase) {
        for engine in engines {
            let stopping = engine.clone();
            let limit = if self.log.is_stuck() { LOG_LIMIT } else { REPORT_LIMIT };
            if !run_with_watchdog(
                move || lifecycle::advance_to(&stopping, phase),
                limit,
                || progress_of(std::slice::from_ref(engine)),
            ) {
                self.log.warn(vec![format!(
                    "a failure handler or destructor is stuck, so the calls left on executor `{}` are not all reported",
                    engine.name()
                )]);
            }
        }
    }

    /// Shuts the executors down, and waits until their workers have left.
    pub(crate) fn close(&mut self) {
        self.engines().iter().for_each(|engine| lifecycle::advance_to(engine, Phase::Closed));
        // A call may have got in since the last wait.
        self.wait_until_idle();
        let deadline = Deadline::after(STALL_LIMIT);
        if !self.engines().iter().all(|engine| await_termination(engine, deadline)) {
            self.warn_of_stuck_threads();
        }
    }

    pub(super) fn warn_of_stuck_threads(&mut self) {
        self.log.warn(vec![
            "giving up on threads that are stuck in a thread factory or a thread-local's destructor".into(),
        ]);
    }

    pub(crate) fn into_report(self) -> ShutdownReport {
        self.report
    }
}

fn await_termination(engine: &Arc<Engine>, deadline: Deadline) -> bool {
    let (parker, mut waiter) = (Parker::new(), Waiter::new(engine, Condition::Terminated));
    // Another drain may give the executor up meanwhile, or a last task may call `exit`.
    let will_terminate = || {
        (Phase::Closed..Phase::GivenUp).contains(&engine.phase())
            && engine.read(|state| state.slots().excused(Excuse::Exiting) == 0)
    };
    while waiter.poll(parker.waker()).is_none() && will_terminate() {
        if deadline.has_passed() {
            return false;
        }
        parker.park(Deadline::after(TICK));
    }
    true
}

/// It changes whenever a call ends or is retried.
fn progress_of(engines: &[Arc<Engine>]) -> Vec<(u64, usize)> {
    let progress = |engine: &Arc<Engine>| {
        let Stats { completed, ran_on_caller, discarded, retried, .. } = Stats::of(engine);
        (completed + ran_on_caller + discarded + retried, engine.read(|state| state.slots().broker_activities()))
    };
    engines.iter().map(progress).collect()
}

/// It changes whenever an early call ends, and late calls have no effect on it.
fn early_progress_of(engines: &[Arc<Engine>]) -> Vec<u64> {
    engines.iter().filter_map(|engine| engine.read(|state| state.load().early_progress())).collect()
}
