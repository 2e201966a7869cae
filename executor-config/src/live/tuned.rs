//! One executor's settings as they were last applied.

use offhand_core::Config;

use super::EffectiveSetting;
use crate::Origin;
use crate::executors::keys::{Class, KEYS, Key};
use crate::executors::{Remote, Resolved};

pub(super) struct Tuned {
    pub config: Config,
    pub remote: Remote,
    /// One for each of `KEYS`.
    pub origins: Vec<Origin>,
}

impl Tuned {
    /// Fails with each impossible setting.
    pub fn of(resolved: &Resolved) -> Result<Self, Vec<String>> {
        let options = &resolved.plan.options;
        let origin = |key: &Key| match (resolved.given.get(key.name), key.class) {
            (Some(origin), _) => origin.clone(),
            (None, Class::Builder { is_set, .. }) if is_set(options) => Origin::Code,
            (None, _) => Origin::Default,
        };
        Ok(Self {
            config: options.resolve(&resolved.name)?,
            remote: resolved.plan.remote.clone(),
            origins: KEYS.iter().map(origin).collect(),
        })
    }

    pub fn show(&self, key: &Key) -> String {
        (key.show)(&self.config, &self.remote)
    }

    /// The settings of the `running` executor. Where it differs from ours, a setter has been called.
    pub fn effective(&self, running: &Config) -> Vec<EffectiveSetting> {
        let setting = |(key, origin): (&Key, &Origin)| {
            let value = (key.show)(running, &self.remote);
            let origin = if value == self.show(key) { origin.clone() } else { Origin::Code };
            EffectiveSetting { key: key.name, value, origin }
        };
        KEYS.iter().zip(&self.origins).map(setting).collect()
    }
}
