//! What each executor runs with, and why.

use std::collections::BTreeMap;
use std::fmt;

use crate::Origin;

/// Every setting of every named executor. `Display` prints them as a table.
#[derive(Clone, Debug)]
pub struct EffectiveSettings(pub(super) BTreeMap<String, Vec<EffectiveSetting>>);

/// One setting of one executor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EffectiveSetting {
    /// Such as `core-size`.
    pub key: &'static str,
    /// Spelled as in a file. A broker's URL is `(hidden)`.
    pub value: String,
    /// What set it.
    pub origin: Origin,
}

impl EffectiveSettings {
    /// One setting, such as `get("mail", "core-size")`.
    pub fn get(&self, executor: &str, key: &str) -> Option<&EffectiveSetting> {
        self.0.get(executor)?.iter().find(|setting| setting.key == key)
    }

    /// Each executor's name and settings, in the order of the names.
    pub fn executors(&self) -> impl Iterator<Item = (&str, &[EffectiveSetting])> {
        self.0.iter().map(|(name, settings)| (name.as_str(), settings.as_slice()))
    }
}

impl fmt::Display for EffectiveSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widest = |width: fn(&EffectiveSetting) -> usize| self.0.values().flatten().map(width).max().unwrap_or(0);
        let keys = widest(|setting| setting.key.len());
        let values = widest(|setting| setting.value.chars().count().min(40));
        for (name, settings) in self.executors() {
            writeln!(f, "executor {}", name.escape_debug())?;
            for EffectiveSetting { key, value, origin } in settings {
                writeln!(f, "  {key:keys$}  {value:values$}  {origin}")?;
            }
        }
        Ok(())
    }
}
