//! Tasks that wait for a remote call on their own executor, and the delivered calls that may borrow their slots.
//!
//! Such a task cannot lend its slot to the very call that it awaits, since any process may get that call.
//! So it lends the slot to any delivered call that some task awaits.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, Weak};
use std::task::Waker;

use crate::engine::Lender;
use crate::ids::{ExecutorId, TaskId};
use crate::sys::lock;
use crate::task::{ConfirmState, Status, TaskRef};

static EXECUTORS: Mutex<BTreeMap<ExecutorId, RemoteWaits>> = Mutex::new(BTreeMap::new());

/// Whose slot is offered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Task(TaskId),
    /// It is that of some task which waits through spawned work.
    Unknown,
}

#[derive(Default)]
struct RemoteWaits {
    /// The waiting tasks whose slots are unused.
    idle: BTreeMap<Owner, Weak<dyn Lender>>,
    borrowers: VecDeque<TaskRef>,
    /// Wakes the broker's worker when a slot becomes idle.
    worker: Option<Waker>,
}

/// Whether `call` went to a broker.
pub(super) fn is_remote(call: &TaskRef) -> bool {
    call.confirm_state() != ConfirmState::Local
}

/// A call for `lender` to run in its slot. If there is none, the slot counts as idle, and this may give
/// a waker to fire once no lock is held.
pub(super) fn next_borrower(
    executor: ExecutorId,
    owner: Owner,
    lender: Weak<dyn Lender>,
) -> Result<TaskRef, Option<Waker>> {
    let mut executors = lock(&EXECUTORS);
    let waits = executors.entry(executor).or_default();
    let borrower = std::iter::from_fn(|| waits.borrowers.pop_front()).find(|call| call.status() == Status::Queued);
    match borrower {
        Some(call) => {
            waits.idle.remove(&owner);
            Ok(call)
        }
        None => {
            waits.idle.insert(owner, lender);
            Err(waits.worker.take())
        }
    }
}

/// The task needs its slot again, or has ended.
pub(super) fn withdraw(executor: ExecutorId, owner: Owner) {
    lock(&EXECUTORS).get_mut(&executor).map(|waits| waits.idle.remove(&owner));
}

/// Lets `call`, which is queued, run in an idle slot now or later.
pub(crate) fn add_borrower(executor: ExecutorId, call: TaskRef) {
    let mut executors = lock(&EXECUTORS);
    let waits = executors.entry(executor).or_default();
    let begun = waits.borrowers.iter().take_while(|call| call.status() != Status::Queued).count();
    let begun: Vec<_> = waits.borrowers.drain(..begun).collect();
    waits.borrowers.push_back(call);
    drop((executors, begun));
    let next_lender = || lock(&EXECUTORS).get_mut(&executor).filter(|it| !it.borrowers.is_empty())?.idle.pop_first();
    // Each takes a call, or no longer waits.
    std::iter::from_fn(next_lender).filter_map(|(_, lender)| lender.upgrade()).for_each(Lender::lend_next);
}

/// How many slots are idle in this way. If there is none, `waker` fires when there may be.
pub(crate) fn idle_slots(executor: ExecutorId, waker: Option<&Waker>) -> usize {
    let mut executors = lock(&EXECUTORS);
    let waits = executors.entry(executor).or_default();
    if let Some(waker) = waker.filter(|_| waits.idle.is_empty()) {
        waits.worker = Some(waker.clone());
    }
    waits.idle.len()
}
