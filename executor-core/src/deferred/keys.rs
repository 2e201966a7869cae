//! One line of calls for each key that is in use. Only a line's first call is queued, runs or pauses.

use std::collections::VecDeque;
use std::collections::hash_map::{Entry, HashMap};

use super::timers::is_held;
use crate::task::{Header, Key, TaskRef};

/// A map that has shrunk to less than this keeps its memory.
const KEPT_CAPACITY: usize = 4096;

struct Line {
    first: TaskRef,
    /// A cancelled call leaves its entry behind, as in the queue.
    behind: VecDeque<TaskRef>,
    cancelled: usize,
}

#[derive(Default)]
pub(super) struct KeyLines(HashMap<Key, Line>);

impl KeyLines {
    /// Puts `task` at the end of its line. Returns whether it is the first.
    pub(super) fn enter(&mut self, key: &Key, task: TaskRef) -> bool {
        match self.0.entry(key.clone()) {
            Entry::Vacant(vacant) => {
                vacant.insert(Line { first: task, behind: VecDeque::new(), cancelled: 0 });
                true
            }
            Entry::Occupied(line) => {
                line.into_mut().behind.push_back(task);
                false
            }
        }
    }

    /// If `call` is the first of its line, this ends its turn, and gives the call whose turn it is now.
    pub(super) fn leave(&mut self, call: &Header) -> Option<TaskRef> {
        let Entry::Occupied(mut entry) = self.0.entry(call.key()?.clone()) else { return None };
        let line = Some(entry.get_mut()).filter(|line| line.first.id() == call.id())?;
        if let Some(next) = std::iter::from_fn(|| line.behind.pop_front()).find(is_held) {
            line.first = next.clone();
            return Some(next);
        }
        entry.remove();
        if self.0.capacity() > KEPT_CAPACITY.max(8 * self.0.len()) {
            self.0.shrink_to(2 * self.0.len());
        }
        None
    }

    pub(super) fn first_in_line_of(&self, call: &Header) -> Option<&TaskRef> {
        Some(&self.0.get(call.key()?)?.first)
    }

    /// For a call that was behind the first.
    pub(super) fn note_cancelled(&mut self, call: &Header) {
        let Some(line) = call.key().and_then(|key| self.0.get_mut(key)) else { return };
        line.cancelled += 1;
        if 2 * line.cancelled > line.behind.len() {
            line.behind.retain(is_held);
            line.cancelled = 0;
        }
    }

    /// Takes the calls that are not first out of every line.
    pub(super) fn take_all_behind(&mut self) -> Vec<TaskRef> {
        self.0.values_mut().flat_map(|line| std::mem::take(&mut line.behind)).collect()
    }
}
