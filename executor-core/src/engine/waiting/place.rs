//! A task's place in its executor, which it lends to one queued call at a time.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use crate::engine::launch::Loan;
use crate::engine::live;
use crate::engine::seat::Host;
use crate::ids::ExecutorId;
use crate::ids::TaskId;
use crate::sys::lock;
use crate::sys::park::{Deadline, Parker};
use crate::task::{PlaceId, Receipt, Status, TaskRef};

pub(in crate::engine) struct Place {
    id: PlaceId,
    host: Arc<Host>,
    wants: Mutex<Wants>,
}

/// The calls whose handles the task has polled. A combinator polls again only what woke it, so
/// they are remembered, and the place passes from one to the next by itself.
#[derive(Default)]
struct Wants {
    lent_to: Option<TaskRef>,
    /// Queued on the task's own executor, in the order of asking.
    next: VecDeque<TaskRef>,
    /// Running, or queued elsewhere.
    others: VecDeque<TaskRef>,
    /// The length of `others` at which to forget those that no longer matter.
    sweep_at: usize,
    /// A lightweight task's wanted calls whose end may wake only some other waker.
    unwatched: Vec<TaskRef>,
    closed: bool,
    on_return: Option<Waker>,
}

/// What a wanted call depends on.
#[derive(Clone, Copy)]
pub(super) enum Target {
    RunningTask(TaskId),
    QueueOf(ExecutorId),
}

fn still_matters(task: &TaskRef) -> bool {
    task.has_receipt() && task.status() != Status::Done
}

impl Wants {
    fn note_other(&mut self, task: TaskRef) {
        if self.others.len() >= self.sweep_at {
            self.others.retain(still_matters);
            self.sweep_at = 2 * self.others.len() + 8;
        }
        self.others.push_back(task);
    }

    fn targets(&self) -> impl Iterator<Item = Target> {
        // While the place is lent, the stand-in is what the calls behind it wait for.
        let lent = self.lent_to.iter().map(|task| Target::RunningTask(task.id()));
        let others = self.others.iter().rev().chain(&self.next).filter(|task| still_matters(task));
        lent.chain(others.map(|task| task.queued_on().map_or(Target::RunningTask(task.id()), Target::QueueOf)))
    }
}

impl Place {
    pub(super) fn new(host: &Arc<Host>) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { id: PlaceId(NEXT.fetch_add(1, Relaxed)), host: host.clone(), wants: Mutex::default() })
    }

    pub(in crate::engine) fn host(&self) -> &Arc<Host> {
        &self.host
    }

    pub(super) fn want<R>(self: &Arc<Self>, receipt: &Receipt<R>) {
        if !receipt.mark_wanted_by(self.id) {
            return;
        }
        if self.host.engine.carriers().is_some() {
            lock(&self.wants).unwatched.push(receipt.share());
        }
        if receipt.queued_on() == Some(self.host.engine.id) {
            lock(&self.wants).next.push_back(receipt.share());
            self.lend_to_next();
        } else {
            lock(&self.wants).note_other(receipt.share());
        }
    }

    pub(in crate::engine) fn lend_to_next(self: &Arc<Self>) {
        let engine = &self.host.engine;
        while let Some(task) = self.reserve_for_next() {
            let loan = engine.stand_in(&task, self);
            // Noted before the place comes back, so that no search for a circle misses the call.
            match loan {
                Loan::Made => return,
                Loan::Paused => lock(&self.wants).next.push_front(task),
                Loan::Needless | Loan::NoThread(_) => lock(&self.wants).note_other(task),
            }
            self.take_back();
            match loan {
                Loan::Paused if engine.lend_after_pause(self) => return,
                Loan::NoThread(_) => super::reconsider_deadlocks(engine),
                Loan::Made | Loan::Paused | Loan::Needless => {}
            }
        }
    }

    fn reserve_for_next(&self) -> Option<TaskRef> {
        let mut wants = lock(&self.wants);
        while wants.lent_to.is_none() && !wants.closed {
            let task = wants.next.pop_front()?;
            if task.has_receipt() && task.status() == Status::Queued {
                return Some(wants.lent_to.insert(task).clone());
            }
            wants.note_other(task);
        }
        None
    }

    pub(in crate::engine) fn take_back(&self) {
        let mut wants = lock(&self.wants);
        let (task, waker) = (wants.lent_to.take(), wants.on_return.take());
        drop((wants, task));
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    /// Ends the lending. Returns whether a stand-in still has the place.
    #[cold]
    pub(super) fn close(&self) -> bool {
        let mut wants = lock(&self.wants);
        wants.closed = true;
        let forgotten = (std::mem::take(&mut wants.next), std::mem::take(&mut wants.others));
        let is_lent = wants.lent_to.is_some();
        drop((wants, forgotten));
        is_lent
    }

    /// Keeps the thread from its next call, as there would be one body too many.
    #[cold]
    pub(in crate::engine) fn wait_for_return(self: &Arc<Self>) {
        let parker = Parker::new();
        loop {
            let mut wants = lock(&self.wants);
            if wants.lent_to.is_none() {
                return;
            }
            wants.on_return = Some(parker.waker().clone());
            drop(wants);
            super::park_blocked(super::Blocker::Tasks(self.clone()), &parker, Deadline::Never);
        }
    }

    /// Whether `is_stuck` holds for all that the task waits for, and there is something.
    pub(super) fn all_targets(&self, mut is_stuck: impl FnMut(Target) -> bool) -> bool {
        let wants = lock(&self.wants);
        let mut targets = wants.targets().peekable();
        targets.peek().is_some() && targets.all(&mut is_stuck)
    }

    pub(super) fn has_several_targets(&self) -> bool {
        lock(&self.wants).targets().nth(1).is_some()
    }

    /// A lightweight task has no timer for a second look, so the end of each target wakes it.
    pub(super) fn watch_several_targets(&self, waker: &Waker) {
        let mut unwatched = std::mem::take(&mut lock(&self.wants).unwatched);
        unwatched.retain(still_matters);
        if self.has_several_targets() {
            unwatched.iter().filter(|task| task.poll_as_watcher(waker)).for_each(|_| waker.wake_by_ref());
        } else {
            lock(&self.wants).unwatched = unwatched;
        }
    }

    /// A queued call of any executor's that the place could be lent to.
    fn escape(wants: &Wants) -> Option<(TaskRef, ExecutorId)> {
        let mut candidates = wants.others.iter().filter(|task| wants.lent_to.is_none() && task.has_receipt());
        candidates.find_map(|task| task.queued_on().map(|executor| (task.clone(), executor)))
    }

    pub(super) fn can_break_deadlock(&self) -> bool {
        Self::escape(&lock(&self.wants)).is_some()
    }

    pub(super) fn break_deadlock(self: &Arc<Self>) {
        let mut wants = lock(&self.wants);
        let Some((task, executor)) = Self::escape(&wants) else { return };
        let Some(engine) = live::find(executor) else { return };
        wants.lent_to = Some(task.clone());
        drop(wants);
        match engine.stand_in(&task, self) {
            Loan::Made => return,
            Loan::Needless | Loan::Paused => {}
            Loan::NoThread(reason) => engine.refuse_for_lack_of_thread(&task, reason),
        }
        self.take_back();
        self.lend_to_next();
    }
}
