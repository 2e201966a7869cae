//! The process's one graph of which task waits for what.

mod graph;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::task::Waker;

pub(crate) use graph::{AwaitedCalls, Blocker, Executors, Target, Wait};
use graph::{Verdict, WaitGraph};

use crate::ids::{ExecutorId, TaskId};
use crate::sys::lock;
use crate::sys::unwind::contain;

/// It is locked before any wait set or executor, and never while a waker fires.
static GRAPH: Mutex<WaitGraph> = Mutex::new(WaitGraph::new());

/// A task's entry in the graph, for as long as it waits.
pub(crate) struct WaitEntry(TaskId);

/// The task would wait for itself, and can go on in some other way.
pub(crate) struct WouldDeadlock;

pub(crate) fn begin(task: TaskId, wait: Wait, executors: &impl Executors) -> Result<WaitEntry, WouldDeadlock> {
    let verdict = lock(&GRAPH).insert(task, wait, executors);
    match verdict {
        Verdict::Deadlock(_removed) => Err(WouldDeadlock),
        Verdict::Wait { wake } => {
            wake_all(wake);
            Ok(WaitEntry(task))
        }
    }
}

/// Has the tasks of `executor` search again. A change to it, such as a worker that has left, can
/// close a cycle although nobody has begun to wait.
pub(crate) fn recheck(executor: ExecutorId) {
    let wakers = lock(&GRAPH).wakers_to_recheck(executor);
    wake_all(wakers);
}

fn wake_all(wakers: Vec<Waker>) {
    wakers.into_iter().for_each(|waker| contain(|| waker.wake()));
}

impl Drop for WaitEntry {
    fn drop(&mut self) {
        let wait = lock(&GRAPH).remove(self.0);
        drop(wait);
    }
}
