//! Finds tasks that wait for each other in a cycle.
//!
//! A task waits for a running call, or for *any* slot of an executor. So it is stuck exactly if
//! every task that can be reached from it waits too. Whoever waits last closes the cycle, and so
//! searches for it. If that task cannot break the cycle, it wakes those that can.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;

use crate::ids::{ExecutorId, TaskId};

/// What has to happen before an awaited call can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// This running task has to go on.
    Task(TaskId),
    /// A slot of this executor has to become free.
    Queue(ExecutorId),
}

/// The calls that a task awaits. They begin and end while it waits, so the graph asks each time.
pub(crate) trait AwaitedCalls: Send + Sync {
    /// Whether there is a target, and `is_stuck` holds for all of them.
    fn all_targets(&self, is_stuck: &mut dyn FnMut(Target) -> bool) -> bool;

    /// Whether the task could run one of the calls on a stand-in.
    fn can_lend(&self) -> bool;

    /// A quick guess at `waits_for_key`. It is never false if that is, or could become, true.
    fn may_wait_for_key(&self) -> bool {
        false
    }

    /// Whether one of the calls waits for its key. If nothing else breaks a cycle, that call has to fail.
    fn waits_for_key(&self) -> bool {
        false
    }
}

/// What the graph needs to know about executors.
pub(crate) trait Executors {
    /// Whether calls wait on `executor`, and its slots are all held by `waiting_tasks` tasks that wait.
    fn is_blocked(&self, executor: ExecutorId, waiting_tasks: usize) -> bool;

    fn has_room(&self, executor: ExecutorId) -> bool;
}

#[derive(Clone)]
pub(crate) enum Blocker {
    /// The task has a call for this full executor.
    Room(ExecutorId),
    /// The task waits for the stand-in that makes room for it, and can do without.
    StandIn(TaskId),
    Calls(Arc<dyn AwaitedCalls>),
}

impl Blocker {
    fn can_break_cycle(&self) -> bool {
        match self {
            Self::Room(_) | Self::StandIn(_) => true,
            Self::Calls(calls) => calls.can_lend(),
        }
    }

    fn all_targets(&self, mut is_stuck: impl FnMut(Target) -> bool) -> bool {
        match self {
            Self::Room(executor) => is_stuck(Target::Queue(*executor)),
            Self::StandIn(task) => is_stuck(Target::Task(*task)),
            Self::Calls(calls) => calls.all_targets(&mut is_stuck),
        }
    }
}

pub(crate) struct Wait {
    /// The executor in which the task holds a slot.
    pub(crate) slot_of: Option<ExecutorId>,
    pub(crate) blocker: Blocker,
    pub(crate) waker: Waker,
}

pub(super) enum Verdict {
    /// The task may wait, once the others have been woken.
    Wait { wake: Vec<Waker> },
    /// The task has to break the cycle. Its entry comes back, to be dropped outside the lock.
    Deadlock(Option<Wait>),
}

pub(super) struct WaitGraph {
    waits: BTreeMap<TaskId, Wait>,
    slot_holders: BTreeMap<ExecutorId, BTreeSet<TaskId>>,
    /// The tasks that may wait for a key.
    key_waiters: BTreeSet<TaskId>,
}

impl WaitGraph {
    pub(super) const fn new() -> Self {
        Self { waits: BTreeMap::new(), slot_holders: BTreeMap::new(), key_waiters: BTreeSet::new() }
    }

    pub(super) fn insert(&mut self, task: TaskId, wait: Wait, executors: &impl Executors) -> Verdict {
        if let Some(executor) = wait.slot_of {
            self.slot_holders.entry(executor).or_default().insert(task);
        }
        if matches!(&wait.blocker, Blocker::Calls(calls) if calls.may_wait_for_key()) {
            self.key_waiters.insert(task);
        }
        self.waits.insert(task, wait);
        let finding =
            if self.may_close_cycle(task, executors) { self.search(task, executors) } else { Finding::NoCycle };
        let can_break = |task: &TaskId| self.waits[task].blocker.can_break_cycle();
        let waits_for_key =
            |task: &TaskId| matches!(&self.waits[task].blocker, Blocker::Calls(calls) if calls.waits_for_key());
        let to_wake = match finding {
            Finding::NoCycle => Vec::new(),
            Finding::RoomFor(other) => vec![other],
            Finding::Cycle(_) if can_break(&task) => return Verdict::Deadlock(self.remove(task)),
            Finding::Cycle(members) if members.iter().any(can_break) => members.into_iter().filter(can_break).collect(),
            Finding::Cycle(_) if waits_for_key(&task) => return Verdict::Deadlock(self.remove(task)),
            Finding::Cycle(members) => members.into_iter().filter(waits_for_key).collect(),
        };
        Verdict::Wait { wake: self.wakers_of(&to_wake) }
    }

    pub(super) fn remove(&mut self, task: TaskId) -> Option<Wait> {
        let wait = self.waits.remove(&task)?;
        self.key_waiters.remove(&task);
        if let Some(executor) = wait.slot_of
            && self.slot_holders.get_mut(&executor).is_some_and(|tasks| tasks.remove(&task) && tasks.is_empty())
        {
            self.slot_holders.remove(&executor);
        }
        Some(wait)
    }

    /// A cycle over a key needs no slot, so it may consist of stand-ins alone.
    pub(super) fn wakers_to_recheck(&self, executor: ExecutorId) -> Vec<Waker> {
        let without_slot = self.key_waiters.iter().filter(|task| self.waits[task].slot_of.is_none());
        self.wakers_of(self.slot_holders.get(&executor).into_iter().flatten().chain(without_slot))
    }

    fn wakers_of<'a>(&self, tasks: impl IntoIterator<Item = &'a TaskId>) -> Vec<Waker> {
        tasks.into_iter().map(|task| self.waits[task].waker.clone()).collect()
    }

    /// Spares a long chain of waits a search at each link, which would take quadratic time.
    /// A cycle that a task can break passes through a blocked executor, or a wait for a stand-in or a key.
    fn may_close_cycle(&self, task: TaskId, executors: &impl Executors) -> bool {
        let blocker = &self.waits[&task].blocker;
        let is_waiting = |target| match target {
            Target::Task(task) => self.waits.contains_key(&task),
            Target::Queue(executor) => self.slot_holders.contains_key(&executor),
        };
        let is_any_blocked = || self.slot_holders.iter().any(|(id, tasks)| executors.is_blocked(*id, tasks.len()));
        blocker.all_targets(is_waiting)
            && (matches!(blocker, Blocker::StandIn(_)) || !self.key_waiters.is_empty() || is_any_blocked())
    }

    fn search(&self, start: TaskId, executors: &impl Executors) -> Finding {
        let (mut reached, mut pending, mut executors_seen) = (BTreeSet::new(), vec![start], BTreeSet::new());
        while let Some(task) = pending.pop() {
            let mut reach = |task: &TaskId| pending.extend(reached.insert(*task).then_some(*task));
            let is_stuck = |target| match target {
                Target::Task(task) => self.waits.contains_key(&task).then(|| reach(&task)).is_some(),
                Target::Queue(executor) if !executors_seen.insert(executor) => true,
                Target::Queue(executor) => {
                    let holders = self.slot_holders.get(&executor);
                    let holders = holders.filter(|tasks| executors.is_blocked(executor, tasks.len()));
                    holders.map(|tasks| tasks.iter().for_each(&mut reach)).is_some()
                }
            };
            let blocker = &self.waits[&task].blocker;
            if !blocker.all_targets(is_stuck) {
                return Finding::NoCycle;
            }
            if matches!(blocker, Blocker::Room(executor) if executors.has_room(*executor)) {
                return Finding::RoomFor(task);
            }
        }
        if reached.contains(&start) { Finding::Cycle(reached) } else { Finding::NoCycle }
    }
}

enum Finding {
    NoCycle,
    /// That task has room now. An outside caller may take the room first, so the task has to look again.
    RoomFor(TaskId),
    /// None of these can go on, and the search came back to its start.
    Cycle(BTreeSet<TaskId>),
}
