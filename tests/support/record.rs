//! Noting what happened, and on which thread.

use std::sync::{Arc, Mutex};
use std::thread;

use super::eventually;

/// A list that any thread may add to. Clones share one list.
pub struct Record<T>(Arc<Mutex<Vec<T>>>);

impl<T> Record<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Clone> Record<T> {
    pub fn entries(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    /// The entries, once there are at least `count`.
    #[track_caller]
    pub fn await_entries(&self, count: usize) -> Vec<T> {
        eventually(&format!("{count} entries are recorded"), || self.len() >= count);
        self.entries()
    }
}

impl<T> Clone for Record<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Record<T> {
    fn default() -> Self {
        Self::new()
    }
}

pub fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

/// Asserts that `text` contains each of `parts`.
#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{text:?} lacks {part:?}");
    }
}
