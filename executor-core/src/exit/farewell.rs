//! The last drain of a set of executors: deadlines, progress lines, and the report of what is left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::idle::poll_all_idle;
use crate::engine::{Engine, Goal, Leftovers, as_drainer, live};
use crate::support::lock;
use crate::support::log::stderr_line;
use crate::support::park::{Deadline, Parker};
use crate::support::unwind::contain;
use crate::task::ExecutorId;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
const STALL_LIMIT: Duration = Duration::from_secs(30);
/// How often to look for what sends no wake-up: a stall, or a task that is stuck in `exit`.
const TICK: Duration = Duration::from_millis(200);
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
        let mut progress = ((0, 0), Deadline::after(STALL_LIMIT));
        loop {
            let next_deadline = as_drainer(|| self.enforce_deadlines());
            if self.is_over(&parker) {
                return;
            }
            parker.park(next_deadline.min(Deadline::after(TICK)));

            let engines = self.engines();
            let completed = engines.iter().map(|engine| engine.stats().completed).sum();
            let finished = (completed, engines.iter().map(|engine| engine.holds()).sum());
            if finished != progress.0 || self.patience == Patience::Endless && !live::is_caller_held() {
                progress = (finished, Deadline::after(STALL_LIMIT));
            } else if progress.1.has_passed() {
                let why = format!("no task has finished for {STALL_LIMIT:?}");
                as_drainer(|| engines.iter().for_each(|engine| give_up(engine, &why)));
            }
            if self.only.is_none() && self.began.elapsed() >= TICK {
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
                engine.begin_drain();
                let timeout = engine.config().shutdown_timeout;
                timeout.and_then(|timeout| self.began.checked_add(timeout)).map_or(Deadline::Never, Deadline::At)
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
    pub(crate) fn close(self) {
        self.announce(DrainEvent::Ended);
        let engines = self.engines();
        engines.iter().for_each(|engine| engine.shut_down(Leftovers::Run));
        let parker = Parker::new();
        for engine in engines {
            // Another drain may give it up meanwhile, or a last task may call `exit`.
            let is_hopeless = || engine.has_exiting_task() || lock(&GIVEN_UP).contains(&engine.id);
            while engine.poll_goal(Goal::Terminated, parker.waker()).is_none() && !is_hopeless() {
                parker.park(Deadline::after(TICK));
            }
        }
    }
}

fn is_idle(engine: &Engine) -> bool {
    engine.has_reached(Goal::Idle)
}

/// Refuses what is queued, and stops waiting for what is running.
fn give_up(engine: &Arc<Engine>, why: &str) {
    let left = (!is_idle(engine)).then(|| what_is_left(engine));
    if let Some(left) = &left {
        stderr_line(format_args!("giving up on executor `{}`, as {why}; left unfinished: {left}", engine.name()));
    }
    engine.shut_down(Leftovers::Abandon);
    if left.is_some() {
        lock(&GIVEN_UP).insert(engine.id);
    }
}

fn what_is_left(engine: &Engine) -> String {
    let running = engine.running_tasks();
    let mut counts = BTreeMap::<String, usize>::new();
    running.iter().for_each(|task| *counts.entry(task.place_in_source()).or_default() += 1);
    let name = |(task, count): (&String, &usize)| {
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
