//! The last drain of a set of executors: deadlines, progress lines, and the report of what is left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::hook;
use super::idle::poll_all_idle;
use super::patience::{Stall, TICK, run_errand};
use crate::engine::{Engine, Goal, Leftovers, RunningTask, as_drainer, join_threads_of_ended_executors, live};
use crate::ids::ExecutorId;
use crate::sys::lock;
use crate::sys::log::stderr_line;
use crate::sys::park::{Deadline, Parker};
use crate::sys::unwind::contain;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
const STALL_LIMIT: Duration = Duration::from_secs(30);
/// How long the report of one abandoned call may take, before the drain goes on without it.
const REPORT_LIMIT: Duration = Duration::from_secs(5);
const NAMES_SHOWN: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patience {
    Endless,
    /// Gives up after `STALL_LIMIT` in which no task finished: one may need a lock that we hold.
    Limited,
}

/// A step of an exit or signal drain. Each may be announced more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrainEvent {
    /// Calls from outside are no longer admitted.
    Began,
    /// The executors are idle, or have been given up.
    Ended,
}

type Listener = Arc<dyn Fn(DrainEvent) + Send + Sync>;

static LISTENERS: Mutex<Vec<Listener>> = Mutex::new(Vec::new());

/// Has `listener` called, on the draining thread, at each step of an exit or signal drain.
pub fn on_drain(listener: impl Fn(DrainEvent) + Send + Sync + 'static) {
    lock(&LISTENERS).push(Arc::new(listener));
}

pub(crate) struct Farewell {
    /// `None` for all of the process's.
    only: Option<Vec<Arc<Engine>>>,
    patience: Patience,
    began: Instant,
    deadlines: BTreeMap<ExecutorId, Deadline>,
}

/// Executors that a drain has reported and left behind, for which no later drain waits again.
static GIVEN_UP: Mutex<BTreeSet<ExecutorId>> = Mutex::new(BTreeSet::new());

impl Farewell {
    pub(super) fn of_process(patience: Patience) -> Self {
        let farewell = Self { only: None, patience, began: Instant::now(), deadlines: BTreeMap::new() };
        farewell.announce(DrainEvent::Began);
        farewell
    }

    pub(crate) fn of(engines: Vec<Arc<Engine>>, patience: Patience) -> Self {
        Self { only: Some(engines), patience, began: Instant::now(), deadlines: BTreeMap::new() }
    }

    fn announce(&self, event: DrainEvent) {
        if self.only.is_none() {
            let listeners = lock(&LISTENERS).clone();
            listeners.iter().for_each(|listener| contain(|| as_drainer(|| listener(event))));
        }
    }

    fn engines(&self) -> Vec<Arc<Engine>> {
        let mut engines = self.only.clone().unwrap_or_else(live::all);
        let given_up = lock(&GIVEN_UP).clone();
        engines.retain(|engine| !given_up.contains(&engine.id));
        engines
    }

    pub(super) fn is_over(&self, parker: &Parker) -> bool {
        poll_all_idle(|| self.engines(), Goal::Idle, parker.waker())
    }

    /// Returns when the executors are idle or given up. They stay open for follow-up calls.
    pub(crate) fn wait(&mut self) {
        let parker = Parker::new();
        let mut next_line = Deadline::after(PROGRESS_INTERVAL);
        let mut stall = Stall::after(STALL_LIMIT);
        loop {
            let next_deadline = as_drainer(|| self.enforce_deadlines());
            if self.is_over(&parker) {
                return;
            }
            parker.park(next_deadline.min(Deadline::after(TICK)));

            let engines = self.engines();
            let may_give_up = self.patience == Patience::Limited || live::is_caller_held() || hook::is_running();
            if may_give_up && stall.has_come(engines.iter().map(|engine| progress_of(engine)).collect::<Vec<_>>()) {
                let why = format!("no task has finished for {STALL_LIMIT:?}");
                engines.iter().for_each(|engine| give_up(engine, &why));
            }
            if hook::is_running() && self.began.elapsed() >= TICK {
                engines.iter().for_each(Engine::excuse_tasks_stuck_in_exit);
            }
            if next_line.has_passed() {
                next_line = Deadline::after(PROGRESS_INTERVAL);
                for engine in engines.iter().filter(|engine| !is_idle(engine)) {
                    stderr_line(format_args!("waiting for executor `{}`: {}", engine.name(), what_is_left(engine)));
                }
            }
        }
    }

    /// Brings new executors into the drain, and returns the next deadline.
    fn enforce_deadlines(&mut self) -> Deadline {
        let mut next = Deadline::Never;
        for engine in self.engines() {
            let deadline = *self.deadlines.entry(engine.id).or_insert_with(|| {
                let config = engine.config();
                if config.wait_for_tasks_on_shutdown {
                    engine.begin_drain();
                } else {
                    abandon_queue(&engine);
                }
                let deadline = config.shutdown_timeout.and_then(|timeout| self.began.checked_add(timeout));
                deadline.map_or(Deadline::Never, Deadline::At)
            });
            if deadline.has_passed() {
                give_up(&engine, "its shutdown_timeout has passed");
            } else {
                next = next.min(deadline);
            }
        }
        next
    }

    /// Shuts the executors down, and waits until their workers have left.
    pub(crate) fn close(mut self) {
        self.announce(DrainEvent::Ended);
        self.engines().iter().for_each(|engine| engine.shut_down(Leftovers::Run));
        // A call may have got in since the last wait.
        self.wait();
        let have_left = self.await_termination();
        let are_joined = self.only.is_some() || run_errand(join_threads_of_ended_executors, STALL_LIMIT, || ());
        if !(have_left && are_joined) {
            stderr_line(format_args!(
                "giving up on threads that are stuck in a thread factory or a thread-local's destructor"
            ));
        }
    }

    fn await_termination(&self) -> bool {
        let (parker, deadline) = (Parker::new(), Deadline::after(STALL_LIMIT));
        // Another drain may give one up meanwhile, or a last task may call `exit`.
        let lingers = |engine: &Arc<Engine>| {
            engine.is_shut_down()
                && !engine.has_exiting_task()
                && engine.poll_goal(Goal::Terminated, parker.waker()).is_none()
        };
        while self.engines().iter().any(lingers) {
            if deadline.has_passed() {
                return false;
            }
            parker.park(Deadline::after(TICK));
        }
        true
    }
}

fn is_idle(engine: &Engine) -> bool {
    engine.has_reached(Goal::Idle)
}

/// Refuses what is queued, and stops waiting for what is running.
fn give_up(engine: &Arc<Engine>, why: &str) {
    if is_idle(engine) {
        // A call that slips in meanwhile is seen at the next look.
        return engine.shut_down(Leftovers::Run);
    }
    let (name, left) = (engine.name(), what_is_left(engine));
    stderr_line(format_args!("giving up on executor `{name}`, as {why}; left unfinished: {left}"));
    if !abandon_queue(engine) {
        stderr_line(format_args!(
            "a failure handler or destructor is stuck, so the calls left on executor `{name}` are not all reported"
        ));
    }
    lock(&GIVEN_UP).insert(engine.id);
}

/// False if the handlers and destructors that this runs have not all returned.
fn abandon_queue(engine: &Arc<Engine>) -> bool {
    let stopping = engine.clone();
    run_errand(move || stopping.shut_down(Leftovers::Abandon), REPORT_LIMIT, || engine.stats().discarded)
}

/// Changes whenever a call ends.
fn progress_of(engine: &Engine) -> (u64, usize) {
    let stats = engine.stats();
    (stats.completed + stats.ran_on_caller + stats.discarded, engine.holds())
}

fn what_is_left(engine: &Engine) -> String {
    let running = engine.running_tasks();
    let mut counts = BTreeMap::<_, (&RunningTask, usize)>::new();
    running.iter().for_each(|task| counts.entry(task.location()).or_insert((task, 0)).1 += 1);
    let name = |(_, (task, count)): (_, &(&RunningTask, usize))| {
        let task = task.place_in_source();
        if *count == 1 { format!("; {task}") } else { format!("; {count} of {task}") }
    };
    let names: String = counts.iter().take(NAMES_SHOWN).map(name).collect();
    let more = if counts.len() > NAMES_SHOWN { "; and others" } else { "" };
    let brokered = match engine.holds() {
        0 => String::new(),
        holds => format!("; {holds} not settled with the broker"),
    };
    format!("{} queued, {} running{names}{more}{brokered}", engine.stats().queued, running.len())
}
