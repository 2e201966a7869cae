//! Calls that run anywhere but on a pool's worker.

mod fiber;
mod guest;
mod job;
mod stand_in;

use std::sync::Arc;

pub(super) use guest::Guest;
pub use job::Job;
pub(super) use stand_in::{Loan, Spare};

use super::state::Locked;
use super::threads::NoThread;
use super::{Blueprint, Engine, Kind};
use crate::ids::ExecutorId;
use crate::sys::unwind::contain;
use crate::task::{BodyKind, Status, TaskRef};

pub(crate) type Adapter = Arc<dyn Fn(Job) + Send + Sync>;

/// What an executor that is not a pool hands its calls to.
pub(super) enum Launcher {
    Thread,
    Inline,
    Adapter(Adapter),
    /// The pool whose threads poll the futures.
    Lightweight(Arc<Engine>),
}

impl Launcher {
    pub(super) fn of(id: ExecutorId, blueprint: &Blueprint) -> Option<Self> {
        match blueprint.config.kind {
            Kind::Pool => None,
            Kind::ThreadPerTask => Some(Self::Thread),
            Kind::Inline => Some(Self::Inline),
            Kind::Adapter => blueprint.adapter.clone().map(Self::Adapter),
            Kind::Lightweight => Some(Self::Lightweight(fiber::carriers(id, blueprint))),
        }
    }

    pub(super) fn launch_or_queue(&self, engine: &Arc<Engine>, mut state: Locked<'_>, task: TaskRef) {
        // An inline call waits only for a pause, never for those that an earlier one held up.
        let is_first = state.front.is_empty() || matches!(self, Self::Inline) && !state.is_halted();
        let position = if is_first { 0 } else { state.front.len() };
        state.front.insert(position, task);
        if !is_first {
            drop(state);
            self.launch_backlog(engine);
        } else if let Some(job) = state.hand_over(engine) {
            drop(state);
            self.launch(engine, job);
        }
    }

    /// One thread at a time does this for all, since a job may end, and come back here, at once.
    pub(super) fn launch_backlog(&self, engine: &Arc<Engine>) {
        let mut state = engine.lock();
        if std::mem::replace(&mut state.launching_backlog, true) {
            return;
        }
        while let Some(job) = state.hand_over(engine) {
            drop(state);
            self.launch(engine, job);
            state = engine.lock();
        }
        state.launching_backlog = false;
    }

    fn launch(&self, engine: &Engine, job: Job) {
        match self {
            Self::Inline => job.run_on_caller(),
            Self::Adapter(adapter) => contain(|| adapter(job)),
            Self::Lightweight(carriers) if job.kind() == BodyKind::Async => fiber::spawn(carriers, move || job.begin()),
            // A closure gets a thread on a lightweight executor too, or it would stall the futures.
            Self::Thread | Self::Lightweight(_) => {
                if let Err(NoThread { cargo, reason }) = engine.spawn(job, Job::run) {
                    cargo.fail(reason);
                }
            }
        }
    }
}

impl Engine {
    pub(crate) fn kind(&self) -> Kind {
        match &self.launcher {
            None => Kind::Pool,
            Some(Launcher::Thread) => Kind::ThreadPerTask,
            Some(Launcher::Inline) => Kind::Inline,
            Some(Launcher::Adapter(_)) => Kind::Adapter,
            Some(Launcher::Lightweight(_)) => Kind::Lightweight,
        }
    }

    pub(super) fn carriers(&self) -> Option<&Arc<Self>> {
        match &self.launcher {
            Some(Launcher::Lightweight(carriers)) => Some(carriers),
            _ => None,
        }
    }
}

impl Locked<'_> {
    /// The oldest queued call, if there is a place for it.
    fn hand_over(&mut self, engine: &Arc<Engine>) -> Option<Job> {
        if self.is_halted() || self.handed_over.len() + self.placed_guests >= self.max_places() {
            return None;
        }
        self.returned_jobs = 0;
        let task = std::iter::from_fn(|| self.front.pop_front()).find(|task| task.status() == Status::Queued)?;
        let kind = task.kind();
        Some(Job::new(engine, self.handed_over.insert(task), kind))
    }
}
