//! Many `async` calls that take turns on a few threads.

mod scheduler;
mod task;

use std::sync::Arc;

use scheduler::Scheduler;

use super::job::Job;
use super::launcher::{Launch, Launcher};
use super::stand_in;
use super::thread_per_task::ThreadPerTask;
use super::threads::ThreadSpawner;
use crate::config::Config;
use crate::engine::{
    Backend, CallFrame, Engine, Loan, NotAdmitted, Request, SharedThreads, StandIn, State, ThreadStats,
};
use crate::task::{BodyKind, Claim, TaskRef};

pub(super) struct Lightweight {
    scheduler: Arc<Scheduler>,
    launcher: Launcher<Spawn>,
}

struct Spawn {
    futures: Arc<Scheduler>,
    /// A closure gets a thread of its own, or it would stall the futures.
    closures: ThreadPerTask,
}

impl Launch for Spawn {
    fn launch(&self, job: Job) {
        match job.kind() {
            BodyKind::Async => task::spawn_job(&self.futures, job),
            BodyKind::Plain => self.closures.launch(job),
        }
    }

    fn threads(&self, _: &State) -> (usize, usize) {
        self.futures.threads()
    }
}

impl Lightweight {
    pub(super) fn new(config: &Config, spawner: Arc<ThreadSpawner>) -> Self {
        let scheduler = Scheduler::new(config, spawner.clone());
        let spawn = Spawn { futures: scheduler.clone(), closures: ThreadPerTask(spawner.clone()) };
        Self { scheduler, launcher: Launcher::new(spawn, spawner) }
    }
}

impl Backend for Lightweight {
    fn offer(&self, engine: &Arc<Engine>, claim: Claim, request: Request) -> Result<Option<Claim>, NotAdmitted> {
        self.launcher.offer(engine, claim, request)
    }

    fn dispatch(&self, engine: &Arc<Engine>) {
        self.launcher.dispatch(engine);
    }

    fn start_stand_in(&self, engine: &Arc<Engine>, task: &TaskRef, loan: Loan) -> StandIn {
        if task.kind() == BodyKind::Plain {
            return self.launcher.start_stand_in(engine, task, loan);
        }
        // The lender does not wait for its slot here, and may end first.
        let loan = Loan { frame: CallFrame { outer: None, ..loan.frame }, ..loan };
        let started = stand_in::begin(engine, task, loan).map(|guard| task::spawn_begun(&self.scheduler, guard));
        started.err().unwrap_or(StandIn::Started)
    }

    fn thread_stats(&self, state: &State) -> ThreadStats {
        self.launcher.thread_stats(state)
    }

    fn terminate(&self) {
        self.launcher.terminate();
        self.scheduler.close();
    }

    fn prestart(&self, engine: &Arc<Engine>) {
        if engine.read(|state| state.config().prestart) {
            self.scheduler.prestart();
        }
    }

    fn shared_threads(&self) -> Option<&dyn SharedThreads> {
        Some(&self.scheduler)
    }
}
