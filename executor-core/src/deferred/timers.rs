//! Held calls in the order in which they fall due.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap};

use crate::task::{Status, TaskRef};
use crate::time::Timestamp;

/// Each span of this many nanoseconds has a heap of its own. One large heap would miss the cache at every level.
const BUCKET_NANOS: u64 = 1 << 22;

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
    /// None of them is empty.
    buckets: BTreeMap<u64, BinaryHeap<Entry<T>>>,
    len: usize,
    last_serial: u64,
}

pub(super) fn is_held(task: &TaskRef) -> bool {
    matches!(task.status(), Status::Held(_))
}

impl<T> Timers<T> {
    pub(super) fn push(&mut self, due: Timestamp, task: TaskRef, extra: T) {
        self.last_serial += 1;
        self.insert(Entry { due, serial: self.last_serial, task, extra });
    }

    fn insert(&mut self, entry: Entry<T>) {
        self.len += 1;
        self.buckets.entry(entry.due.0 / BUCKET_NANOS).or_insert_with(|| BinaryHeap::with_capacity(1)).push(entry);
    }

    fn peek(&self) -> Option<&Entry<T>> {
        self.buckets.first_key_value()?.1.peek()
    }

    pub(super) fn next_due(&self) -> Option<Timestamp> {
        self.peek().map(|entry| entry.due)
    }

    pub(super) fn pop(&mut self) -> Option<TaskRef> {
        let mut first = self.buckets.first_entry()?;
        let entry = first.get_mut().pop()?;
        if first.get().is_empty() {
            first.remove();
        }
        self.len -= 1;
        Some(entry.task)
    }

    /// Drops the entries of cancelled calls, so that `next_due` is that of a live one and memory
    /// stays in proportion to the `live` calls.
    pub(super) fn forget_cancelled(&mut self, live: usize) {
        if self.len > 2 * live {
            self.extract(|_, _| false);
        }
        while self.peek().is_some_and(|entry| !is_held(&entry.task)) {
            self.pop();
        }
    }

    pub(super) fn any(&self, applies: impl Fn(Timestamp, &T) -> bool) -> bool {
        self.buckets.values().flatten().any(|entry| applies(entry.due, &entry.extra) && is_held(&entry.task))
    }

    /// Removes the entries to which `applies`, and gives their calls in order.
    pub(super) fn extract(&mut self, applies: impl Fn(Timestamp, &T) -> bool) -> Vec<TaskRef> {
        self.len = 0;
        let entries = std::mem::take(&mut self.buckets).into_values().flatten().filter(|entry| is_held(&entry.task));
        let (extracted, kept): (BinaryHeap<_>, _) = entries.partition(|entry| applies(entry.due, &entry.extra));
        kept.into_iter().for_each(|entry| self.insert(entry));
        extracted.into_sorted_vec().into_iter().rev().map(|entry| entry.task).collect()
    }
}
