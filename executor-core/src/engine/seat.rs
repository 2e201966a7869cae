//! What the current thread is to the executors.
//!
//! These thread-locals have no destructors, so the exit hook can still read them.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Weak};

use super::live::{self, Stage};
use super::state::Phase;
use super::waiting::{AwaitedRoom, Place};
use super::{Engine, Kind};
use crate::ids::TaskId;
use crate::sys::runtime;
use crate::task::{self};

/// On what footing a call runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// In one of the `max_size` places.
    Placed,
    /// In the place of a task that waits for it.
    StandIn,
    /// On its caller, because the executor was full.
    OnCaller,
}

/// The executor whose call is running here, and the calls that cannot go on until it ends.
pub(crate) struct Host {
    pub(super) engine: Arc<Engine>,
    pub(super) role: Role,
    pub(super) outer: Option<Arc<Host>>,
}

/// A thread's or lightweight task's standing in its executor. A body that runs on its caller
/// has none of its own.
pub(super) struct Seat {
    pub(super) host: Arc<Host>,
    pub(super) task: Cell<TaskId>,
    /// Made when the task first waits for another.
    pub(super) place: RefCell<Option<Arc<Place>>>,
    pub(super) room: RefCell<Weak<AwaitedRoom>>,
}

scoped_tls::scoped_thread_local!(static HOST: Arc<Host>);
scoped_tls::scoped_thread_local!(static SEAT: Seat);
scoped_tls::scoped_thread_local!(static DRAINER: ());

impl Host {
    pub(crate) fn current() -> Option<Arc<Self>> {
        HOST.is_set().then(|| HOST.with(Arc::clone))
    }

    pub(super) fn within<R>(self: &Arc<Self>, code: impl FnOnce() -> R) -> R {
        HOST.set(self, code)
    }

    pub(super) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |host| host.outer.as_deref())
    }
}

impl Seat {
    pub(super) fn new(host: Arc<Host>, task: TaskId) -> Self {
        Self { host, task: Cell::new(task), place: RefCell::new(None), room: RefCell::default() }
    }

    pub(super) fn within<R>(&self, code: impl FnOnce() -> R) -> R {
        SEAT.set(self, || self.host.within(code))
    }

    pub(super) fn with_current<R>(code: impl FnOnce(&Self) -> R) -> Option<R> {
        SEAT.is_set().then(|| SEAT.with(code))
    }
}

/// Lets the handlers and destructors that a drain runs make calls, as a task's may.
pub(crate) fn as_drainer<R>(code: impl FnOnce() -> R) -> R {
    DRAINER.set(&(), code)
}

/// Whether this thread runs a task, or user code that has a task's rights.
pub fn is_task() -> bool {
    HOST.is_set() || DRAINER.is_set()
}

/// Whether the calls that fill a queue may themselves be waiting for this thread.
pub fn must_not_stall() -> bool {
    let is_lightweight = |seat: &Seat| seat.host.engine.kind() == Kind::Lightweight;
    (runtime::thread_kind() != runtime::ThreadKind::Plain)
        || DRAINER.is_set()
        || Seat::with_current(is_lightweight) == Some(true)
}

fn host_has_reached(phase: Phase) -> bool {
    HOST.is_set() && HOST.with(|host| host.engine.lock().phase >= phase)
}

/// Whether the running task has been asked to stop: by [`cancel`](crate::TaskHandle::cancel), by
/// [`shutdown_now`](crate::Executor::shutdown_now), or by a shutdown that no longer waits for it.
/// False outside a task.
pub fn is_cancelled() -> bool {
    let may_be_stopped = HOST.is_set() && HOST.with(|host| host.engine.alerts.get().has(crate::sync::Alert::HALTED));
    task::running_task_is_cancelled() || may_be_stopped && host_has_reached(Phase::Stopped)
}

/// Whether the running task's executor is shut down, or an exit or signal drain has begun.
/// A task that resubmits itself should then stop doing so.
pub fn is_shutting_down() -> bool {
    live::stage() != Stage::Running || host_has_reached(Phase::Draining)
}
