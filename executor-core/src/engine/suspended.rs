//! The running `async` bodies that have had to wait, and that an abort must wake.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::task::Waker;

use crate::ids::TaskId;
use crate::sys::lock;

#[derive(Default)]
pub(crate) struct SuspendedBodies(Mutex<BTreeMap<TaskId, Waker>>);

/// Whether a body has been listed. If so, it has to be removed at its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Suspended {
    Never,
    Listed,
}

impl SuspendedBodies {
    /// An abort sets its flag and then looks here, so the body must check the flag again afterwards.
    pub(crate) fn insert(&self, task: TaskId, waker: Waker) {
        lock(&self.0).insert(task, waker);
    }

    pub(crate) fn remove(&self, task: TaskId) {
        let waker = lock(&self.0).remove(&task);
        drop(waker);
    }

    pub(crate) fn wake(&self, task: TaskId) {
        let waker = lock(&self.0).get(&task).cloned();
        waker.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn wake_all(&self) {
        let wakers: Vec<_> = lock(&self.0).values().cloned().collect();
        wakers.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }
}
