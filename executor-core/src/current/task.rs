//! The one thread-local that says what runs on this thread. It has no destructor, so the exit
//! hook can still read it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::wait_set::WaitSet;
use crate::engine::{ActivityGuard, CallFrame, DrainExemption, Engine, Excuse, Phase, Role};
use crate::exit_state;
use crate::ids::TaskId;
use crate::task::{Arrival, Claim, CurrentCall};

scoped_tls::scoped_thread_local!(static CURRENT: CurrentTask);

/// Who else needs the thread that a task runs on.
#[derive(Clone)]
pub(crate) enum ThreadUse {
    Exclusive,
    /// The other bodies of this lightweight executor do.
    Shared(Arc<Engine>),
    /// The library does, for a drain or a broker, so the task must not block for long.
    Library,
}

/// A running body, or other user code that has a task's rights, such as a failure handler.
pub(crate) struct CurrentTask {
    /// It is `None` for code that a drain runs.
    executor: Option<(Arc<Engine>, Arc<CallFrame>)>,
    thread: ThreadUse,
    call: CurrentCall,
    arrival: Cell<Arrival>,
    /// The task's id in the graph of waits. It is `None` for code that runs inside another's stack.
    id: Cell<Option<TaskId>>,
    /// It is made when the task first waits. Code that runs inside a task's stack shares that task's.
    waits: RefCell<Option<Arc<WaitSet>>>,
}

impl CurrentTask {
    /// A task that has a thread to itself, or its turn on a shared one. It is reused from call to call.
    pub(crate) fn new(engine: &Arc<Engine>, frame: Arc<CallFrame>, thread: ThreadUse) -> Self {
        Self { executor: Some((engine.clone(), frame)), ..Self::bare(thread, Arrival::Early) }
    }

    fn bare(thread: ThreadUse, arrival: Arrival) -> Self {
        let (call, id, waits) = Default::default();
        Self { executor: None, thread, call, arrival: Cell::new(arrival), id, waits }
    }

    /// A body that runs on its caller's thread. If the caller is a task, that one waits when this does.
    pub(crate) fn on_caller(engine: &Arc<Engine>, frame: Arc<CallFrame>, arrival: Arrival) -> Self {
        let outer = Self::with(|outer| (outer.thread.clone(), outer.wait_set()));
        let (thread, waits) = outer.unwrap_or((ThreadUse::Exclusive, None));
        Self { executor: Some((engine.clone(), frame)), waits: RefCell::new(waits), ..Self::bare(thread, arrival) }
    }

    /// Runs handlers and destructors as the work that `guard` stands for. So if they drain or exit,
    /// they do not wait for that work.
    pub(crate) fn run_as_activity<R>(guard: &ActivityGuard, code: impl FnOnce() -> R) -> R {
        let frame = CallFrame::new(guard.engine().id(), Role::OnCaller, Self::frame());
        Self::on_caller(guard.engine(), frame.into(), guard.arrival()).enter(code)
    }

    /// Lets the handlers and destructors that run on a thread of the library's make calls, as a task may.
    pub(crate) fn run_as_library<R>(code: impl FnOnce() -> R) -> R {
        Self::bare(ThreadUse::Library, Arrival::Early).enter(code)
    }

    pub(crate) fn enter<R>(&self, code: impl FnOnce() -> R) -> R {
        CURRENT.set(self, code)
    }

    pub(crate) fn with<R>(code: impl FnOnce(&Self) -> R) -> Option<R> {
        CURRENT.is_set().then(|| CURRENT.with(code))
    }

    #[inline]
    pub(crate) fn begin(&self, claim: &Claim) {
        self.id.set(Some(claim.id()));
        self.arrival.set(claim.arrival());
    }

    /// Ends the task's waits. Returns them if a stand-in still has its slot.
    #[inline]
    pub(crate) fn end(&self) -> Option<Arc<WaitSet>> {
        self.id.get()?;
        self.waits.take().filter(|waits| waits.close())
    }

    /// Ends the waits of the call's handler and destructors, which the next call must not inherit.
    #[inline]
    pub(crate) fn forget_call(&self) {
        drop(self.end());
        self.id.set(None);
    }

    #[inline]
    pub(crate) fn call(&self) -> &CurrentCall {
        &self.call
    }

    /// Whether this thread runs a task and, if so, whether the task's calls are early or late work.
    pub(crate) fn arrival() -> Option<Arrival> {
        Self::with(|task| task.arrival.get())
    }

    pub(crate) fn frame() -> Option<Arc<CallFrame>> {
        Self::with(|task| Some(task.executor.as_ref()?.1.clone()))?
    }

    pub(crate) fn role(&self) -> Option<Role> {
        Some(self.executor.as_ref()?.1.role)
    }

    pub(crate) fn thread_use() -> ThreadUse {
        Self::with(|task| task.thread.clone()).unwrap_or(ThreadUse::Exclusive)
    }

    /// Keeps drains from waiting for this thread's task, if there is one.
    pub(crate) fn exempt(excuse: Excuse) -> Option<DrainExemption> {
        Self::frame().map(|frame| DrainExemption::begin(&frame, excuse))
    }

    pub(crate) fn wait_set(&self) -> Option<Arc<WaitSet>> {
        let mut waits = self.waits.borrow_mut();
        if let (None, Some(id), Some((engine, frame))) = (&*waits, self.id.get(), &self.executor) {
            *waits = Some(WaitSet::new(id, engine, frame));
        }
        waits.clone()
    }

    /// The task's waits, if it has had any.
    pub(crate) fn existing_wait_set(&self) -> Option<Arc<WaitSet>> {
        self.waits.borrow().clone()
    }

    fn executor_has_reached(&self, phase: Phase) -> bool {
        self.executor.as_ref().is_some_and(|(engine, _)| engine.phase() >= phase)
    }
}

/// Whether the running task has been asked to stop. It is false outside a task.
///
/// [`cancel`](crate::TaskHandle::cancel) and [`abort`](crate::TaskHandle::abort) ask that of one
/// task, and so does its `timeout`. [`shutdown_now`](crate::Executor::shutdown_now), and a drain that no longer waits for an
/// executor, ask it of all the executor's tasks.
pub fn is_cancelled() -> bool {
    CurrentTask::with(|task| task.call.is_cancel_requested() || task.executor_has_reached(Phase::Stopped)) == Some(true)
}

/// The number of the running task's attempt, counted from 1. It is 1 outside a task.
pub fn attempt() -> u32 {
    CurrentTask::with(|task| task.call.attempt()).unwrap_or(1)
}

/// Whether the program is stopping, or the running task's executor is shut down.
///
/// The program is stopping once a signal has come or the exit drain has begun. A loop
/// should then end.
pub fn is_shutting_down() -> bool {
    let in_task = CurrentTask::with(|task| task.executor_has_reached(Phase::Draining));
    match exit_state::phase() {
        exit_state::Phase::Running => in_task.unwrap_or(false),
        // An executor that is built after the drain works as usual.
        exit_state::Phase::Drained => in_task.unwrap_or(true),
        exit_state::Phase::Notified | exit_state::Phase::EarlyWork | exit_state::Phase::LateWork => true,
    }
}
