//! One executor's settings as they were last applied.

use offhand_core::Config;

use super::EffectiveSetting;
use crate::Origin;
use crate::executors::keys::{KEYS, Key, Target};
use crate::executors::{Remote, Resolved};

pub(super) struct Applied {
    pub config: Config,
    pub remote: Remote,
    /// Where each value came from, in the order of `KEYS`.
    pub origins: Vec<Origin>,
}

impl Applied {
    /// Fails with each impossible setting.
    pub fn of(resolved: &Resolved) -> Result<Self, Vec<String>> {
        let options = &resolved.values.options;
        let origin = |key: &Key| match (resolved.given.get(&*key.name), &key.target) {
            (Some(origin), _) => origin.clone(),
            (None, Target::Builder(setting)) if (setting.is_set)(options) => Origin::Code,
            (None, _) => Origin::Default,
        };
        Ok(Self {
            config: options.resolve(&resolved.name)?,
            remote: resolved.values.remote.clone(),
            origins: KEYS.iter().map(origin).collect(),
        })
    }

    pub fn show(&self, key: &Key) -> String {
        key.show(&self.config, &self.remote)
    }

    pub fn differs_in(&self, other: &Self, key: &Key) -> bool {
        match key.target {
            Target::Builder(setting) => (setting.differs)(&self.config, &other.config),
            Target::Remote { .. } => self.show(key) != other.show(key),
            Target::Broker => self.remote.broker != other.remote.broker,
        }
    }

    /// The settings of the `running` executor. A value that differs from the applied one came from a setter.
    pub fn effective(&self, running: &Config) -> Vec<EffectiveSetting> {
        let setting = |(key, origin): (&'static Key, &Origin)| {
            let value = key.show(running, &self.remote);
            let origin = if value == self.show(key) { origin.clone() } else { Origin::Code };
            EffectiveSetting { key: &key.name, value, origin }
        };
        KEYS.iter().zip(&self.origins).map(setting).collect()
    }
}
