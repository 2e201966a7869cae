//! The machinery behind every kind of executor.
//!
//! A call comes in through `intake`, waits in the `queue`, and is run either by a worker of the
//! `pool` or as a job that `launch` hands to something else. Both end in `run`. `waiting` keeps
//! tasks that wait for each other from deadlocking.

mod intake;
mod launch;
mod lifecycle;
pub(crate) mod live;
mod observer;
mod pool;
mod queue;
mod run;
mod seat;
mod state;
mod stats;
mod threads;
pub(crate) mod waiting;

use std::sync::{Arc, Mutex};

use crossbeam_utils::CachePadded;

pub(crate) use intake::RoomWait;
pub use intake::{RejectedCall, RejectionPolicy};
pub(crate) use launch::Adapter;
pub use launch::Job;
pub(crate) use lifecycle::{Absence, Goal, Hold, Leftovers};
pub use observer::{Observer, Probe, observe};
pub(crate) use queue::cancel;
pub(crate) use run::Refusal;
pub(crate) use seat::as_drainer;
pub use seat::{is_cancelled, is_shutting_down, is_task, must_not_stall};
pub use stats::{RunningTask, Stats};
pub use threads::ThreadBody;
pub(crate) use threads::{ThreadFactory, detach_this_thread, join_threads_of_ended_executors};

pub(crate) use crate::config::{Config, Kind, QueueCapacity};
use crate::context::Decorator;
use crate::failure::Reporter;
use crate::ids::ExecutorId;
use crate::ids::ScopeId;
use crate::sync::{Alerts, Channel, Wakeups};
use crate::task::TaskRef;

/// All that an engine is made from.
pub(crate) struct Blueprint {
    pub(crate) config: Config,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) thread_factory: Option<ThreadFactory>,
    pub(crate) decorators: Vec<Decorator>,
    /// Present exactly for `Kind::Adapter`.
    pub(crate) adapter: Option<Adapter>,
    pub(crate) scope: Option<ScopeId>,
}

/// What callers write, what workers write and what is only read lie on separate cache lines.
pub(crate) struct Engine {
    wakeups: CachePadded<Wakeups>,
    alerts: CachePadded<Alerts>,
    state: CachePadded<Mutex<state::State>>,
    outcomes: CachePadded<stats::Outcomes>,
    channel: Channel<TaskRef>,
    pub(crate) id: ExecutorId,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) scope: Option<ScopeId>,
    /// `None` for a pool, whose workers fetch their own calls.
    launcher: Option<launch::Launcher>,
    threads: threads::ThreadSource,
    decorators: Vec<Decorator>,
    timed: bool,
    clock: observer::Clock,
}

impl Engine {
    pub(crate) fn start(blueprint: Blueprint) -> Arc<Self> {
        let engine = live::register(|id| Self::new(id, blueprint));
        engine.meet_observer();
        engine.prestart();
        engine
    }

    fn new(id: ExecutorId, blueprint: Blueprint) -> Arc<Self> {
        Arc::new(Self {
            wakeups: CachePadded::default(),
            alerts: CachePadded::default(),
            outcomes: CachePadded::default(),
            channel: Channel::new(),
            id,
            launcher: launch::Launcher::of(id, &blueprint),
            threads: threads::ThreadSource::new(id, &blueprint),
            timed: blueprint.config.timing,
            clock: observer::Clock::new(&blueprint.reporter.executor, &blueprint.config),
            reporter: blueprint.reporter,
            scope: blueprint.scope,
            decorators: blueprint.decorators,
            state: CachePadded::new(Mutex::new(state::State::new(blueprint.config))),
        })
    }

    pub(crate) fn name(&self) -> &Arc<str> {
        &self.reporter.executor
    }

    fn is_pool(&self) -> bool {
        self.launcher.is_none()
    }

    /// Finds threads for calls that wait although there is a place for them.
    fn dispatch_backlog(self: &Arc<Self>) {
        match &self.launcher {
            None => self.staff(),
            Some(launcher) => launcher.launch_backlog(self),
        }
    }
}
