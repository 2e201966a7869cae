//! A list of executors by id.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use crate::ids::ExecutorId;

pub(super) struct Registry<T>(RwLock<Entries<T>>);

struct Entries<T> {
    by_id: BTreeMap<ExecutorId, Arc<T>>,
    last_id: u32,
}

impl<T> Registry<T> {
    pub(super) const fn new() -> Self {
        Self(RwLock::new(Entries { by_id: BTreeMap::new(), last_id: 0 }))
    }

    pub(super) fn insert(&self, make: impl FnOnce(ExecutorId) -> Arc<T>) -> Arc<T> {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let id = loop {
            entries.last_id = entries.last_id.wrapping_add(1);
            if !entries.by_id.contains_key(&ExecutorId(entries.last_id)) {
                break ExecutorId(entries.last_id);
            }
        };
        entries.by_id.entry(id).or_insert(make(id)).clone()
    }

    pub(super) fn remove(&self, id: ExecutorId) {
        let entry = self.0.write().unwrap_or_else(PoisonError::into_inner).by_id.remove(&id);
        drop(entry);
    }

    pub(super) fn find(&self, id: ExecutorId) -> Option<Arc<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).by_id.get(&id).cloned()
    }

    pub(super) fn all(&self) -> Vec<Arc<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).by_id.values().cloned().collect()
    }
}
