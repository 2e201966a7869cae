//! Held calls in the order in which they fall due.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::task::{Status, TaskRef};
use crate::time::Timestamp;

/// A heap that has shrunk to less than this keeps its memory.
const KEPT_CAPACITY: usize = 1024;

struct Entry<T> {
    due: Timestamp,
    /// Calls that are due at the same time keep their order.
    serial: u64,
    task: TaskRef,
    extra: T,
}

impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.due, other.serial).cmp(&(self.due, self.serial))
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.serial == other.serial
    }
}

impl<T> Eq for Entry<T> {}

/// A cancelled call leaves its entry behind, as in the queue.
#[derive(Default)]
pub(super) struct Timers<T = ()> {
    heap: BinaryHeap<Entry<T>>,
    last_serial: u64,
}

pub(super) fn is_held(task: &TaskRef) -> bool {
    matches!(task.status(), Status::Held(_))
}

impl<T> Timers<T> {
    pub(super) fn push(&mut self, due: Timestamp, task: TaskRef, extra: T) {
        self.last_serial += 1;
        self.heap.push(Entry { due, serial: self.last_serial, task, extra });
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        self.heap.peek().map(|entry| entry.due)
    }

    pub(super) fn pop(&mut self) -> Option<TaskRef> {
        let task = self.heap.pop()?.task;
        self.shrink();
        Some(task)
    }

    /// Drops the entries of cancelled calls, so that `next_due` is that of a live one and memory
    /// stays in proportion to the `live` calls.
    pub(super) fn forget_cancelled(&mut self, live: usize) {
        if self.heap.len() > 2 * live {
            self.heap.retain(|entry| is_held(&entry.task));
            self.shrink();
        }
        while self.heap.peek().is_some_and(|entry| !is_held(&entry.task)) {
            self.heap.pop();
        }
    }

    pub(super) fn any(&self, applies: impl Fn(Timestamp, &T) -> bool) -> bool {
        self.heap.iter().any(|entry| applies(entry.due, &entry.extra) && is_held(&entry.task))
    }

    /// Removes the entries to which `applies`, and gives their calls in order.
    pub(super) fn extract(&mut self, applies: impl Fn(Timestamp, &T) -> bool) -> Vec<TaskRef> {
        let entries = std::mem::take(&mut self.heap).into_iter().filter(|entry| is_held(&entry.task));
        let (extracted, kept): (BinaryHeap<_>, _) = entries.partition(|entry| applies(entry.due, &entry.extra));
        self.heap = kept;
        extracted.into_sorted_vec().into_iter().rev().map(|entry| entry.task).collect()
    }

    fn shrink(&mut self) {
        if self.heap.capacity() > KEPT_CAPACITY.max(8 * self.heap.len()) {
            self.heap.shrink_to(2 * self.heap.len());
        }
    }
}
