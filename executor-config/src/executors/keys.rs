//! The keys of an executor: one for each entry in core's table of settings, and those that concern its broker.

use std::sync::LazyLock;
use std::time::Duration;

use offhand_core::Config;
use offhand_core::hooks::settings::{Options, SETTINGS, Setting};

use super::remote::{BrokerUrl, Remote};
use super::syntax::{self, NONE};
use crate::value::{Expected, FromSetting, duration};

pub(super) const KIND: &str = "kind";
pub(super) const QUEUE_CAPACITY: &str = "queue-capacity";
pub(super) const BROKER: &str = "broker";

/// The values that one executor's keys have set.
#[derive(Clone, PartialEq)]
pub(crate) struct Values {
    pub options: Options,
    pub remote: Remote,
}

pub(crate) struct Key {
    pub name: String,
    pub target: Target,
}

/// Where a key's value goes.
pub(crate) enum Target {
    Builder(&'static Setting),
    /// A field of [`Remote`]. These are read only at start-up.
    Remote {
        read: fn(&mut Remote, &str) -> Result<(), Expected>,
        show: fn(&Remote) -> String,
    },
    /// The broker's URL. It holds a password, so no part of it is ever shown.
    Broker,
}

/// Makes the key for a field of [`Remote`], from a function that reads its value and one that shows it.
macro_rules! remote {
    ($field:ident, $read:expr, $show:expr) => {
        Key::new(
            stringify!($field),
            Target::Remote {
                read: |remote, text| $read(text).map(|value| remote.$field = value),
                show: |remote| $show(&remote.$field),
            },
        )
    };
}

pub(crate) static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let of_builder = SETTINGS.iter().map(|setting| Key::new(setting.name, Target::Builder(setting)));
    let of_broker = [
        Key::new(BROKER, Target::Broker),
        remote!(role, syntax::role, syntax::show_role),
        remote!(queue, syntax::name, String::clone),
        remote!(declare_queues, bool::from_setting, bool::to_string),
        remote!(confirm_timeout, Duration::from_setting, duration::show),
        remote!(result_timeout, Duration::from_setting, duration::show),
        remote!(ack_timeout, Duration::from_setting, duration::show),
        remote!(lease, Duration::from_setting, duration::show),
        remote!(poll_interval, Duration::from_setting, duration::show),
        remote!(notify, bool::from_setting, bool::to_string),
        remote!(retries, u32::from_setting, u32::to_string),
        remote!(retry_delays, Vec::from_setting, syntax::show_durations),
    ];
    of_builder.chain(of_broker).collect()
});

pub(super) fn key(name: &str) -> &'static Key {
    KEYS.iter().find(|key| key.name == name).expect("aliases name keys of the table")
}

impl Key {
    fn new(field: &str, target: Target) -> Self {
        Self { name: field.replace('_', "-"), target }
    }

    pub fn read(&self, values: &mut Values, text: &str) -> Result<(), Expected> {
        match self.target {
            Target::Builder(setting) => syntax::read(&setting.value, &mut values.options, text),
            Target::Remote { read, .. } => read(&mut values.remote, text),
            Target::Broker => BrokerUrl::parse(text).map(|url| values.remote.broker = url),
        }
    }

    /// The effective value, spelled as in a file.
    pub fn show(&self, config: &Config, remote: &Remote) -> String {
        match self.target {
            Target::Builder(setting) => syntax::show(&setting.value, config),
            Target::Remote { show, .. } => show(remote),
            Target::Broker => remote.broker.as_ref().map_or(NONE, |_| "(hidden)").to_owned(),
        }
    }
}
