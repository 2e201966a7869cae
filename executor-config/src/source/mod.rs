//! The files and the environment as one map of relaxed keys.

mod environment;
mod file;
mod placeholders;
mod profile_expression;
mod profile_files;
mod profiles;

use std::collections::HashMap;

pub(crate) use environment::Environment;
pub(crate) use file::SettingsFile;
pub(crate) use placeholders::{Unset, has_placeholder};
pub(crate) use profile_files::profile_files_beside;

use crate::Origin;
use crate::error::{Finding, quoted};
use crate::spelling::canonical;

/// A key and its value as they were written. Not `Debug`: the value may be a secret.
#[derive(Clone)]
pub(crate) struct Entry {
    pub key: String,
    pub value: String,
    pub origin: Origin,
    /// Whether the entry's file or variable had bytes that are not UTF-8. Decoding replaced those.
    pub is_lossy: bool,
}

impl Entry {
    /// Whether decoding replaced bytes in `text`, which is this entry's key or its value.
    pub fn is_damaged(&self, text: &str) -> bool {
        self.is_lossy && text.contains(char::REPLACEMENT_CHARACTER)
    }

    /// A finding about this entry. It quotes the key, unless the origin is a variable and so names it already.
    pub fn finding(&self, message: impl std::fmt::Display) -> Finding {
        match self.origin {
            Origin::Variable(_) => Finding::at(&self.origin, message.to_string()),
            _ => Finding::at(&self.origin, format!("{}: {message}", quoted(&self.key))),
        }
    }
}

pub(crate) struct Sources {
    environment: Environment,
    /// The entries of the files and documents that apply. A later entry wins.
    entries: Vec<Entry>,
    /// The last entry for each canonical key.
    latest: HashMap<String, usize>,
    warnings: Vec<Finding>,
}

impl Sources {
    pub fn new(file: Option<&SettingsFile>, environment: Environment) -> Result<Self, Finding> {
        let active = file.map(|file| profiles::active_entries(file, &environment));
        let (entries, warnings) = active.transpose()?.unwrap_or_default();
        Ok(Self { warnings, ..Self::of(entries, environment) })
    }

    pub fn of(entries: Vec<Entry>, environment: Environment) -> Self {
        let latest = entries.iter().enumerate().map(|(index, entry)| (canonical(&entry.key), index)).collect();
        Self { environment, entries, latest, warnings: Vec::new() }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn warnings(&self) -> &[Finding] {
        &self.warnings
    }

    pub fn file_entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry that wins for `key`.
    pub fn find(&self, key: &str) -> Option<&Entry> {
        self.environment.find(key).or_else(|| self.position(key).map(|index| &self.entries[index]))
    }

    /// The value of `key`, or its list with commas between the items.
    pub fn find_joined(&self, key: &str) -> Option<Entry> {
        let items = self.find_list(key);
        let values: Vec<_> = items.iter().map(|item| item.value.as_str()).collect();
        let is_lossy = items.iter().any(|item| item.is_lossy);
        Some(Entry { value: values.join(","), is_lossy, ..(*items.first()?).clone() })
    }

    /// A later list replaces an earlier one whole.
    fn find_list(&self, key: &str) -> Vec<&Entry> {
        let items = || (0..).map(|index| format!("{key}.{index}"));
        if let Some(whole) = self.environment.find(key) {
            return vec![whole];
        }
        let variables: Vec<_> = items().map_while(|item| self.environment.find(&item)).collect();
        if !variables.is_empty() {
            return variables;
        }
        let (whole, first) = (self.position(key), self.position(&format!("{key}.0")));
        let positions: Vec<_> = if whole >= first {
            whole.into_iter().collect()
        } else {
            items().map_while(|item| self.position(&item).filter(|&at| Some(at) >= first)).collect()
        };
        positions.into_iter().map(|index| &self.entries[index]).collect()
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.latest.get(&canonical(key)).copied()
    }
}
