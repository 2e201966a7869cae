//! Environment variables, found by the key that they spell.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Entry;
use crate::Origin;
use crate::spelling::{levels, relaxed};

/// A copy of the environment, grouped by relaxed name. Within a group, the spelling that wins comes last.
#[derive(Clone, Default)]
pub(crate) struct Environment(Arc<BTreeMap<String, Vec<Entry>>>);

impl Environment {
    pub fn of_process() -> Self {
        Self::of(std::env::vars_os().map(|(name, value)| {
            let key = name.to_string_lossy().into_owned();
            let is_lossy = value.to_str().is_none();
            Entry { origin: Origin::Variable(key.clone()), key, value: value.to_string_lossy().into_owned(), is_lossy }
        }))
    }

    fn of(variables: impl IntoIterator<Item = Entry>) -> Self {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for variable in variables {
            groups.entry(relaxed(&variable.key)).or_default().push(variable);
        }
        // Boot's order: upper case wins over lower, then `CORESIZE` over `CORE_SIZE`.
        for group in groups.values_mut() {
            group.sort_by_key(|entry| (!entry.key.contains(char::is_lowercase), Reverse(entry.key.len())));
        }
        Self(Arc::new(groups))
    }

    /// Every variable. Of two spellings of one key, the one that wins comes later.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values().flatten()
    }

    /// The names of the variables that `other` adds, removes or changes.
    pub fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        let pairs = |environment: &'a Self| -> BTreeSet<_> {
            environment.entries().map(|entry| (entry.key.as_str(), entry.value.as_str())).collect()
        };
        pairs(self).symmetric_difference(&pairs(other)).map(|(name, _)| *name).collect()
    }

    /// A copy in which the variable `name` is as in `other`.
    pub fn with_variable_of(&self, other: &Self, name: &str) -> Self {
        let kept = self.entries().filter(|entry| entry.key != name);
        Self::of(kept.chain(other.entries().filter(|entry| entry.key == name)).cloned())
    }

    pub fn find(&self, key: &str) -> Option<&Entry> {
        let group = self.0.get(&relaxed(key))?;
        let exact = group.iter().find(|entry| entry.key == key);
        exact.or_else(|| group.iter().rev().find(|entry| Self::after(&entry.key, key) == Some("")))
    }

    /// What follows `key` in a variable's name, if the name starts with it. Each level of the key
    /// ends where a word does, so `user.name` is `USER_NAME` and never `USERNAME`.
    pub fn after<'a>(name: &'a str, key: &str) -> Option<&'a str> {
        let mut rest = name;
        for level in levels(key) {
            let level = relaxed(level);
            let mut missing = level.as_str();
            while !missing.is_empty() {
                let (word, after) = rest.split_once(['_', '.']).unwrap_or((rest, ""));
                missing = missing.strip_prefix(&relaxed(word)).filter(|_| !word.is_empty())?;
                rest = after;
            }
        }
        Some(rest)
    }
}
