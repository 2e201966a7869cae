//! One executor's shared state, and the seam through which it reaches its backend.
//!
//! The engine keeps the books: what waits, what runs, and who has to be woken. It runs no call
//! itself. All changes go through [`Engine::update`], which wakes whoever a change concerns.

mod alarm;
mod backend;
mod exemption;
mod instruments;
mod outcomes;
mod registry;
mod saturation;
mod slots;
mod state;
mod suspended;
mod waiter;
mod waiters;
mod worker_stats;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};
use std::task::{Wake, Waker};

pub(crate) use backend::{Backend, Lender, Loan, SharedThreads, StandIn, ThreadStats};
use crossbeam_utils::CachePadded;
use crossbeam_utils::atomic::AtomicCell;
pub(crate) use exemption::{ActivityGuard, DrainExemption};
use instruments::Instruments;
pub(crate) use instruments::{notify_changed, on_change};
use outcomes::Outcomes;
use registry::Registry;
pub use saturation::Saturation;
pub(crate) use slots::{Activity, CallFrame, Excuse, Role, RunKey};
pub(crate) use state::{Admitted, Denial, Load, NotAdmitted, Overflow, Phase, Request, State};
pub(crate) use suspended::{Suspended, SuspendedBodies};
pub(crate) use waiter::Waiter;
pub(crate) use waiters::{Condition, Ticket};
pub(crate) use worker_stats::{Progress, WorkerStats};

use crate::config::Config;
use crate::context::Decorator;
use crate::failure::Reporter;
use crate::ids::{ExecutorId, ScopeId};
use crate::queue::Injector;
use crate::refusal::Refusal;
use crate::sync::shim::{Mutex, lock};
use crate::sys::unwind::contain;
use crate::task::{Claim, Header, Hold, Status, TaskRef};
use crate::time::Clock;
use crate::wait;

/// It holds each engine until that has terminated, so a queued or running call's executor is always here.
static ENGINES: Registry<Engine> = Registry::new();

pub(crate) fn find(id: ExecutorId) -> Option<Arc<Engine>> {
    ENGINES.find(id)
}

/// The engines that have not terminated, oldest first.
pub(crate) fn all() -> Vec<Arc<Engine>> {
    ENGINES.all()
}

/// All that an engine is made from, apart from its backend.
pub(crate) struct EngineSpec {
    pub(crate) config: Config,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) decorators: Vec<Decorator>,
    pub(crate) scope: Option<ScopeId>,
}

pub(crate) struct Engine {
    state: CachePadded<Mutex<State>>,
    outcomes: CachePadded<Outcomes>,
    suspended: CachePadded<SuspendedBodies>,
    id: ExecutorId,
    scope: Option<ScopeId>,
    /// A copy of the state's, which running bodies read without the lock.
    phase: AtomicCell<Phase>,
    injector: Arc<Injector>,
    instruments: Instruments,
    saturation: Saturation,
    backend: Box<dyn Backend>,
}

impl Engine {
    /// Makes an engine, and lists it until it terminates.
    pub(crate) fn register(
        spec: EngineSpec,
        backend: impl FnOnce(ExecutorId, &Config) -> Box<dyn Backend>,
    ) -> Arc<Self> {
        ENGINES.insert(|id| {
            let backend = backend(id, &spec.config);
            Self::new(id, spec, backend)
        })
    }

    pub(crate) fn new(id: ExecutorId, spec: EngineSpec, backend: Box<dyn Backend>) -> Arc<Self> {
        let instruments = Instruments::new(&spec.reporter.executor, &spec.config, spec.decorators);
        let release_due = Arc::new(ReleaseDue { executor: id, unserved: AtomicUsize::new(0) });
        let state = State::new(id, spec.config, Clock::of(spec.scope), release_due.into());
        Arc::new(Self {
            id,
            scope: spec.scope,
            phase: AtomicCell::new(Phase::Open),
            injector: state.queue().injector().clone(),
            state: CachePadded::new(Mutex::new(state)),
            outcomes: CachePadded::new(Outcomes::new(spec.reporter)),
            suspended: CachePadded::default(),
            instruments,
            saturation: Saturation::default(),
            backend,
        })
    }

    #[inline]
    pub(crate) fn id(&self) -> ExecutorId {
        self.id
    }

    pub(crate) fn name(&self) -> &Arc<str> {
        &self.outcomes.reporter().executor
    }

    pub(crate) fn scope(&self) -> Option<ScopeId> {
        self.scope
    }

    #[inline]
    pub(crate) fn phase(&self) -> Phase {
        self.phase.load()
    }

    #[inline]
    pub(crate) fn injector(&self) -> &Injector {
        &self.injector
    }

    #[inline]
    pub(crate) fn instruments(&self) -> &Instruments {
        &self.instruments
    }

    pub(crate) fn outcomes(&self) -> &Outcomes {
        &self.outcomes
    }

    pub(crate) fn suspended(&self) -> &SuspendedBodies {
        &self.suspended
    }

    pub(crate) fn saturation(&self) -> &Saturation {
        &self.saturation
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    /// It wakes nobody, so it is safe under other locks.
    pub(crate) fn read<R>(&self, look: impl FnOnce(&State) -> R) -> R {
        look(&lock(&self.state))
    }

    /// Changes the state under the lock, and then wakes whoever can go on because of the change.
    /// Wakers are user code, so the caller must hold no other lock.
    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = lock(&self.state);
        let result = change(&mut state);
        let wakes = state.settle(|state| self.backend.can_add_worker(state));
        if self.phase() != state.phase() {
            self.phase.store(state.phase());
        }
        drop(state);

        match wakes.workers {
            state::WakeWorkers::None => {}
            state::WakeWorkers::One => self.injector.idle().notify_one(),
            state::WakeWorkers::All => self.injector.idle().notify_all(),
        }
        if wakes.has_terminated {
            ENGINES.remove(self.id);
            self.backend.terminate();
        }
        if wakes.may_close_cycle {
            wait::recheck(self.id);
        }
        wakes.wakers.into_iter().for_each(|waker: Waker| contain(|| waker.wake()));
        notify_changed();
        result
    }

    /// As [`update`](Self::update), for a change that may let waiting calls begin.
    pub(crate) fn update_and_dispatch<R>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> R) -> R {
        let result = self.update(change);
        self.backend.dispatch(self);
        result
    }

    /// Whether a call would be admitted within the queue's bound.
    pub(crate) fn has_room(&self) -> bool {
        self.read(|state| state.has_room(state.load(), Overflow::None, self.backend.can_add_worker(state)))
    }

    /// Ends a call that is in no queue, without running it. This may run user code, so no lock may be held.
    pub(crate) fn refuse(self: &Arc<Self>, claim: Claim, refusal: Refusal) {
        self.release_key(&claim);
        self.outcomes.refuse(claim, refusal);
    }

    /// Lets the next call with `call`'s key go ahead, if `call` has its turn.
    #[inline]
    pub(crate) fn release_key(self: &Arc<Self>, call: &Header) {
        if call.key().is_some() && self.update(|state| state.leave_line(call)) {
            self.backend.dispatch(self);
        }
    }

    /// Queues the held calls that are due, and lets the rate limit's window move on.
    pub(crate) fn release_due(self: &Arc<Self>) {
        while self.update_and_dispatch(State::release_due) {}
    }
}

/// The timer fires it, and so does room that a due call waits for.
struct ReleaseDue {
    executor: ExecutorId,
    /// Room that frees during a release fires this again, so a backlog would recurse if each call did the work.
    unserved: AtomicUsize,
}

impl Wake for ReleaseDue {
    fn wake(self: Arc<Self>) {
        let mut wakes = usize::from(self.unserved.fetch_add(1, AcqRel) == 0);
        while wakes > 0 {
            contain(|| find(self.executor).iter().for_each(Engine::release_due));
            wakes = self.unserved.fetch_sub(wakes, AcqRel) - wakes;
        }
    }
}

/// The call that has to end before `call` can: the first in its key's line if it waits there, and else itself.
pub(crate) fn next_to_run(call: &TaskRef) -> TaskRef {
    let engine = (call.status() == Status::Held(Hold::Key)).then(|| find(call.executor_id())).flatten();
    let first = engine.and_then(|engine| engine.read(|state| state.deferred().first_in_line_of(call).cloned()));
    first.unwrap_or_else(|| call.clone())
}

/// The executor of a delayed call, if due calls wait for room there. The call is one of them, or will be.
pub(crate) fn overdue_on(call: &TaskRef) -> Option<Arc<Engine>> {
    let engine = (call.status() == Status::Held(Hold::Delay)).then(|| find(call.executor_id()))?;
    engine.filter(|engine| engine.read(State::has_overdue_calls))
}

/// The process's executors, as the graph of waits sees them.
pub(crate) struct Engines;

impl wait::Executors for Engines {
    fn is_blocked(&self, executor: ExecutorId, waiting_tasks: usize) -> bool {
        find(executor).is_some_and(|engine| engine.read(|state| state.is_blocked_by(waiting_tasks)))
    }

    fn has_room(&self, executor: ExecutorId) -> bool {
        find(executor).is_some_and(|engine| engine.has_room())
    }
}
