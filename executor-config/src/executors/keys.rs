//! Every setting of an executor. A new one needs a row here and a row in `docs/settings.md`.

use std::time::Duration;

use offhand_core::Config;
use offhand_core::hooks::Options;

use super::remote::{BrokerUrl, Remote};
use super::words::{self, NONE, ROLES};
use crate::value::{Expected, FromSetting, choice, duration};

/// What the keys write to.
#[derive(Clone)]
pub(crate) struct Plan {
    pub options: Options,
    pub remote: Remote,
}

pub(crate) struct Key {
    pub name: &'static str,
    pub read: fn(&mut Plan, &str) -> Result<(), Expected>,
    /// The effective value, spelled as `read` takes it.
    pub show: fn(&Config, &Remote) -> String,
    pub class: Class,
}

#[derive(Clone, Copy)]
pub(crate) enum Class {
    /// A setting of the builder.
    Builder { changes: Changes, is_set: fn(&Options) -> bool, copy: fn(&mut Config, &Config) },
    /// Read at start-up, and of use only with a broker.
    Remote,
    /// As `Remote`, and no part of it is ever shown.
    Secret,
}

/// When a new value takes effect.
#[derive(Clone, Copy)]
pub(crate) enum Changes {
    Live,
    LiveInPool,
    AtStart,
}

/// A key for a field that `Options` and `Config` share, with its reader and its spelling.
macro_rules! option {
    ($name:expr, $changes:ident, $field:ident, $read:expr, $show:expr) => {
        Key {
            name: $name,
            read: |plan, text| $read(text).map(|value| plan.options.$field = value.into()),
            show: |config, _| $show(&config.$field),
            class: Class::Builder {
                changes: Changes::$changes,
                is_set: |options| options.$field.is_some(),
                copy: |to, from| to.$field.clone_from(&from.$field),
            },
        }
    };
}

/// A key for a field of `Remote`.
macro_rules! remote {
    ($name:expr, $field:ident, $read:expr, $show:expr) => {
        Key {
            name: $name,
            read: |plan, text| $read(text).map(|value| plan.remote.$field = value),
            show: |_, remote| $show(&remote.$field),
            class: Class::Remote,
        }
    };
}

pub(crate) const KIND: &str = "kind";
pub(super) const QUEUE_CAPACITY: &str = "queue-capacity";
pub(super) const BROKER: &str = "broker";

#[rustfmt::skip]
pub(crate) static KEYS: &[Key] = &[
    option!(KIND, AtStart, kind, words::kind, words::show_kind),
    option!("core-size", LiveInPool, core_size, usize::from_setting, usize::to_string),
    option!("max-size", Live, max_size, words::max_size, words::show_max_size),
    option!(QUEUE_CAPACITY, Live, queue_capacity, words::capacity, words::show_capacity),
    option!("grow-first", Live, grow_first, bool::from_setting, bool::to_string),
    option!("keep-alive", LiveInPool, keep_alive, Duration::from_setting, duration::show),
    option!("rejection-policy", Live, rejection_policy, words::policy, words::show_policy),
    option!("allow-core-thread-timeout", LiveInPool, allow_core_thread_timeout, bool::from_setting, bool::to_string),
    option!("prestart", AtStart, prestart, bool::from_setting, bool::to_string),
    option!("thread-name-prefix", AtStart, thread_name_prefix, words::name, String::clone),
    option!("stack-size", AtStart, stack_size, words::stack_size, words::show_stack_size),
    option!("wait-for-tasks-on-shutdown", Live, wait_for_tasks_on_shutdown, bool::from_setting, bool::to_string),
    option!("shutdown-timeout", Live, shutdown_timeout, words::deadline, words::show_deadline),
    option!("timing", AtStart, timing, bool::from_setting, bool::to_string),
    option!("warn-after", AtStart, warn_after, words::deadline, words::show_deadline),
    Key {
        name: BROKER,
        read: |plan, text| BrokerUrl::parse(text).map(|url| plan.remote.broker = url),
        show: |_, remote| remote.broker.as_ref().map_or(NONE, |_| "(hidden)").to_owned(),
        class: Class::Secret,
    },
    Key {
        name: "role",
        read: |plan, text| choice(text, ROLES).map(|role| plan.remote.role = role),
        show: |_, remote| words::word_for(&remote.role, ROLES).unwrap_or_default().to_owned(),
        class: Class::Remote,
    },
    remote!("queue", queue, words::name, String::clone),
    remote!("declare-queues", declare_queues, bool::from_setting, bool::to_string),
    remote!("confirm-timeout", confirm_timeout, Duration::from_setting, duration::show),
    remote!("result-timeout", result_timeout, Duration::from_setting, duration::show),
    remote!("ack-timeout", ack_timeout, Duration::from_setting, duration::show),
    remote!("retries", retries, u32::from_setting, u32::to_string),
    remote!("retry-delays", retry_delays, Vec::from_setting, words::show_durations),
];

pub(super) fn key(name: &str) -> &'static Key {
    KEYS.iter().find(|key| key.name == name).expect("aliases name keys of the table")
}
