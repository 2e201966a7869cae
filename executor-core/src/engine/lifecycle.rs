//! Pausing, changing and shutting down an executor, and waiting until it is idle or gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;

use super::run::{Progress, Refusal};
use super::seat::{Host, Role};
use super::state::{Load, Locked, Phase};
use super::{Config, Engine, live, waiting};
use crate::sys::os::OsThread;

/// What somebody waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Nothing waits or runs, but for tasks that are ending the process.
    Idle,
    /// Also but for tasks that wait in `drain()`, as this one does.
    IdleButForDrains,
    Terminated,
}

/// What becomes of the queue at a shutdown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leftovers {
    Run,
    Abandon,
    AsConfigured,
}

/// Running tasks that wait for the executors themselves, and so must not be waited for.
#[derive(Default)]
pub(super) struct Absences {
    exiting: usize,
    draining: usize,
    /// The places of all absent tasks. The executor gets as many more, for the calls behind them.
    pub(super) places: usize,
    stuck_threads: BTreeSet<OsThread>,
}

/// While this lives, a task and all that run beneath it are absent.
pub(crate) struct Absence {
    hosts: Vec<(Arc<Engine>, Role)>,
    reason: Reason,
}

#[derive(Clone, Copy)]
enum Reason {
    Exiting,
    Draining,
    Blocked,
}

impl Absence {
    pub(crate) fn for_exit() -> Option<Self> {
        Host::current().map(|host| Self::begin(host.chain(), Reason::Exiting))
    }

    pub(crate) fn for_drain() -> Option<Self> {
        Host::current().map(|host| Self::begin(host.chain(), Reason::Draining))
    }

    pub(super) fn of_carrier(fiber: &Host) -> Self {
        Self::of(carrier_of(fiber).into_iter().collect(), Reason::Blocked)
    }

    fn begin<'a>(hosts: impl Iterator<Item = &'a Host>, reason: Reason) -> Self {
        let with_carrier = |host: &Host| std::iter::once((host.engine.clone(), host.role)).chain(carrier_of(host));
        Self::of(hosts.flat_map(with_carrier).collect(), reason)
    }

    fn of(hosts: Vec<(Arc<Engine>, Role)>, reason: Reason) -> Self {
        let absence = Self { hosts, reason };
        absence.count(|count| *count += 1);
        absence
    }

    /// Unlike `mem::forget`, this leaves nothing for a leak checker to report at exit.
    pub(crate) fn make_permanent(mut self) {
        self.hosts.clear();
    }

    fn count(&self, step: fn(&mut usize)) {
        for (engine, role) in &self.hosts {
            engine.change(|state| state.absences.count(*role, self.reason, step));
        }
    }
}

/// The place of the thread that polls a lightweight task.
fn carrier_of(host: &Host) -> Option<(Arc<Engine>, Role)> {
    host.engine.carriers().map(|carriers| (carriers.clone(), Role::Placed))
}

impl Drop for Absence {
    fn drop(&mut self) {
        self.count(|count| *count -= 1);
    }
}

impl Absences {
    fn count(&mut self, role: Role, reason: Reason, step: fn(&mut usize)) {
        match reason {
            Reason::Exiting => step(&mut self.exiting),
            Reason::Draining => step(&mut self.draining),
            Reason::Blocked => {}
        }
        if role == Role::Placed {
            step(&mut self.places);
        }
    }
}

/// Keeps an executor from counting as idle.
pub(crate) struct Hold(Arc<Engine>);

impl Hold {
    /// Runs `code` as the work that is held for, so that its own drain or exit does not wait for this.
    pub(crate) fn cover(&self, code: impl FnOnce()) {
        Arc::new(Host { engine: self.0.clone(), role: Role::OnCaller, outer: Host::current() }).within(code);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.lock().holds -= 1;
    }
}

impl Engine {
    /// Makes a change that anyone who waits may have to act on.
    fn change<R>(self: &Arc<Self>, change: impl FnOnce(&mut Locked<'_>) -> R) -> R {
        let mut state = self.lock_exclusively();
        let result = change(&mut state);
        state.wake_everyone();
        let places = if state.paused { Vec::new() } else { std::mem::take(&mut state.paused_places) };
        drop(state);
        places.iter().for_each(waiting::Place::lend_to_next);
        self.dispatch_backlog();
        waiting::reconsider_deadlocks(self);
        result
    }

    pub(crate) fn config(&self) -> Config {
        self.peek(|state| state.config.clone())
    }

    pub(crate) fn reconfigure<E>(self: &Arc<Self>, revise: impl FnOnce(&Config) -> Result<Config, E>) -> Result<(), E> {
        let replaced =
            self.change(|state| revise(&state.config).map(|config| std::mem::replace(&mut state.config, config)))?;
        if self.peek(|state| state.config.core_size) > replaced.core_size {
            self.prestart();
        }
        Ok(())
    }

    pub(crate) fn pause(&self) {
        let mut state = self.lock_exclusively();
        state.paused = state.phase == Phase::Open;
    }

    pub(crate) fn resume(self: &Arc<Self>) {
        self.change(|state| state.paused = false);
    }

    fn advance_to(self: &Arc<Self>, phase: Phase, leftovers: Leftovers) {
        let stopped = self.change(|state| {
            let abandons = match leftovers {
                Leftovers::Run => false,
                Leftovers::Abandon => true,
                Leftovers::AsConfigured => !state.config.wait_for_tasks_on_shutdown,
            };
            state.phase = state.phase.max(if abandons { Phase::Stopped } else { phase });
            state.paused = false;
            abandons
        });
        if stopped {
            // The executor is busy while the handlers run, so one that exits or drains must be absent.
            let host = Arc::new(Host { engine: self.clone(), role: Role::OnCaller, outer: Host::current() });
            host.within(|| self.abandon_queue(&Refusal::Abandoned, |_| true));
        }
    }

    pub(crate) fn shut_down(self: &Arc<Self>, leftovers: Leftovers) {
        self.advance_to(Phase::Closed, leftovers);
    }

    /// The executor stays open, for the follow-up calls of tasks.
    pub(crate) fn begin_drain(self: &Arc<Self>) {
        self.advance_to(Phase::Draining, Leftovers::Run);
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.peek(|state| state.is_closed())
    }

    /// Counts as a new call that runs elsewhere. `None` if it is too late for one.
    pub(crate) fn hold_for_new_call(self: &Arc<Self>) -> Option<Hold> {
        self.enter().map(|mut state| state.hold(self))
    }

    /// For what is left to do after a call that was admitted, so it is never too late.
    pub(crate) fn hold_for_sequel(self: &Arc<Self>) -> Hold {
        self.lock_exclusively().hold(self)
    }

    /// If `goal` is reached, the number of calls admitted so far. If not, `waker` fires when it is.
    pub(crate) fn poll_goal(&self, goal: Goal, waker: &Waker) -> Option<u64> {
        let waker = waker.clone();
        let mut state = self.lock();
        let load = state.load();
        if state.has_reached(goal, load) {
            return Some(load.admitted);
        }
        if !state.watchers.iter().any(|(other_goal, other)| *other_goal == goal && other.will_wake(&waker)) {
            state.watchers.push((goal, waker));
        }
        None
    }

    pub(crate) fn has_reached(&self, goal: Goal) -> bool {
        self.peek(|state| state.has_reached(goal, state.load()))
    }

    pub(crate) fn has_exiting_task(&self) -> bool {
        self.peek(|state| state.absences.exiting > 0)
    }

    /// Stops waiting for tasks that called `exit` while another thread was exiting.
    pub(crate) fn excuse_tasks_stuck_in_exit(self: &Arc<Self>) {
        for (thread, hosts) in self.hosts_by_thread() {
            if thread.is_stuck_in_exit() && self.lock().absences.stuck_threads.insert(thread) {
                Absence::begin(hosts.iter().flat_map(Host::chain), Reason::Exiting).make_permanent();
            }
        }
    }

    fn hosts_by_thread(self: &Arc<Self>) -> BTreeMap<OsThread, Vec<Host>> {
        let mut threads = BTreeMap::<_, Vec<_>>::new();
        let mut note = |thread, role, outer| {
            let hosts = threads.entry(thread).or_default();
            // Of the lightweight tasks that began on a thread, only one can be on it now.
            if hosts.is_empty() || self.carriers().is_none() {
                hosts.push(Host { engine: self.clone(), role, outer });
            }
        };
        self.carriers().unwrap_or(self).peek(|state| {
            let busy = state.workers.iter().filter(|worker| worker.tally.read().1 != Progress::Idle);
            busy.filter_map(|worker| worker.thread.get()).for_each(|thread| note(*thread, Role::Placed, None));
        });
        self.peek(|state| {
            state.guests.iter().for_each(|(_, guest)| note(guest.thread, guest.role, guest.lender.clone()))
        });
        threads
    }

    pub(super) fn on_termination(&self) {
        live::unregister(self.id);
        if let Some(carriers) = self.carriers() {
            carriers.shut_down(Leftovers::Run);
        }
    }
}

impl Locked<'_> {
    pub(super) fn hold(&mut self, engine: &Arc<Engine>) -> Hold {
        self.holds += 1;
        // It never waits, but a drain has to notice that it came and went.
        self.admitted_directly += 1;
        self.departed += 1;
        Hold(engine.clone())
    }

    fn has_reached(&self, goal: Goal, load: Load) -> bool {
        let excused = match goal {
            Goal::Idle => self.absences.exiting,
            Goal::IdleButForDrains => self.absences.exiting + self.absences.draining,
            Goal::Terminated => return self.terminated,
        };
        load.waiting == 0 && load.busy <= excused
    }

    /// Wakes those whose goal is reached. Returns whether the executor has just terminated.
    pub(super) fn notice_goals(&mut self) -> bool {
        let may_terminate = self.is_closed() && self.workers.is_empty() && !self.terminated;
        if self.watchers.is_empty() && !may_terminate {
            return false;
        }
        let load = self.load();
        let terminates = may_terminate && load.waiting == 0 && load.busy == 0;
        if terminates {
            self.terminated = true;
            self.spares.clear();
        }
        let mut watchers = std::mem::take(&mut self.watchers);
        let reached: Vec<_> = watchers.extract_if(.., |(goal, _)| self.has_reached(*goal, load)).collect();
        self.watchers = watchers;
        reached.into_iter().for_each(|(_, waker)| self.wake(waker));
        terminates
    }
}
