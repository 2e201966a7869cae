//! The table of settings.
//!
//! An entry makes a field of [`Config`], a field of [`Options`] and an item of [`SETTINGS`]. The checks, the key in
//! a settings file, the environment variable and the reload all follow from that item.

use std::time::Duration;

use super::values::{Kind, QueueCapacity, RateLimit};
use crate::policy::RejectionPolicy;
use crate::sys::cores;

const DEFAULT_CORE_SIZE: usize = 8;
const DEFAULT_QUEUE_CAPACITY: usize = 65_536;
const DEFAULT_LIGHTWEIGHT_LIMIT: usize = 1_000_000;

const ALL_KINDS: &[Kind] = &[Kind::Pool, Kind::ThreadPerTask, Kind::Inline, Kind::Adapter, Kind::Lightweight];
const ALL_BUT_INLINE: &[Kind] = &[Kind::Pool, Kind::ThreadPerTask, Kind::Adapter, Kind::Lightweight];
const WITH_CORE_THREADS: &[Kind] = &[Kind::Pool, Kind::Lightweight];
const POOL: &[Kind] = &[Kind::Pool];
const NO_KIND: &[Kind] = &[];

/// The parts of an entry:
///
/// - `value` is the variant of [`Value`], which says how a settings file spells the setting.
/// - `valid_for` lists the kinds on which it has an effect. On any other kind, setting it is an error.
/// - `live_for` lists the kinds on which it can change while the executor runs.
/// - `default` computes its value from the other options and the executor's name.
macro_rules! settings {
    ($(
        $(#[$doc:meta])*
        $name:ident: $type:ty {
            value: $value:ident, valid_for: $valid_for:expr, live_for: $live_for:expr, default: $default:expr,
        }
    )*) => {
        /// An executor's settings, with the defaults filled in. The fields are named for the methods of
        /// [`ExecutorBuilder`](crate::ExecutorBuilder), which explain them.
        #[derive(Clone, Debug)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        #[non_exhaustive]
        pub struct Config {
            $($(#[$doc])* pub $name: $type,)*
        }

        /// The settings that the user chose. A field is `None` where the default applies.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Options {
            $($(#[$doc])* pub $name: Option<$type>,)*
        }

        /// Every setting, in the order in which they are printed.
        pub static SETTINGS: &[Setting] = &[$(
            Setting {
                name: stringify!($name),
                value: Value::$value(Field { get: |config| &config.$name, set: |options, to| options.$name = to }),
                valid_for: $valid_for,
                live_for: $live_for,
                is_set: |options| options.$name.is_some(),
                clear: |options| options.$name = None,
                differs: |one, other| one.$name != other.$name,
                copy: |to, from| to.$name.clone_from(&from.$name),
            },
        )*];

        pub(super) fn with_defaults(options: &Options, executor: &str) -> Config {
            Config {$(
                $name: options.$name.clone().unwrap_or_else(|| {
                    let default: fn(&Options, &str) -> $type = $default;
                    default(options, executor)
                }),
            )*}
        }
    };
}

settings! {
    /// What runs the calls.
    kind: Kind {
        value: Kind, valid_for: ALL_KINDS, live_for: NO_KIND,
        default: |options, _| options.kind(),
    }
    /// The threads that stay; for [`Kind::Lightweight`], all its threads.
    core_size: usize {
        value: Count, valid_for: WITH_CORE_THREADS, live_for: POOL,
        default: |options, _| default_core_size(options),
    }
    /// How many calls run at once; [`Config::UNLIMITED`] if there is no limit.
    max_size: usize {
        value: Limit, valid_for: ALL_KINDS, live_for: ALL_KINDS,
        default: |options, _| default_max_size(options),
    }
    /// How many calls may wait.
    queue_capacity: QueueCapacity {
        value: Capacity, valid_for: ALL_KINDS, live_for: ALL_KINDS,
        default: |options, _| default_queue_capacity(options),
    }
    /// Whether the pool grows before it queues.
    grow_first: bool {
        value: Flag, valid_for: POOL, live_for: ALL_KINDS,
        default: |options, _| options.grows_first(),
    }
    /// How long a surplus thread idles before it leaves.
    keep_alive: Duration {
        value: Duration, valid_for: WITH_CORE_THREADS, live_for: POOL,
        default: |_, _| Duration::from_secs(60),
    }
    /// What happens to a call when the executor is full.
    rejection_policy: RejectionPolicy {
        value: Policy, valid_for: ALL_KINDS, live_for: ALL_KINDS,
        default: |_, _| RejectionPolicy::default(),
    }
    /// How many attempts may start in a period.
    rate_limit: Option<RateLimit> {
        value: Rate, valid_for: ALL_KINDS, live_for: ALL_KINDS,
        default: |_, _| None,
    }
    /// Whether core threads leave too.
    allow_core_thread_timeout: bool {
        value: Flag, valid_for: WITH_CORE_THREADS, live_for: POOL,
        default: |_, _| false,
    }
    /// Whether core threads start before the first call.
    prestart: bool {
        value: Flag, valid_for: WITH_CORE_THREADS, live_for: NO_KIND,
        default: |_, _| false,
    }
    /// What thread names begin with.
    thread_name_prefix: String {
        value: Text, valid_for: ALL_BUT_INLINE, live_for: NO_KIND,
        default: |_, executor| format!("{}-", if executor == "default" { "task" } else { executor }),
    }
    /// The threads' stack size in bytes, if not std's.
    stack_size: Option<usize> {
        value: StackSize, valid_for: ALL_BUT_INLINE, live_for: NO_KIND,
        default: |_, _| None,
    }
    /// Whether queued calls still run after a shutdown has begun.
    wait_for_tasks_on_shutdown: bool {
        value: Flag, valid_for: ALL_KINDS, live_for: ALL_KINDS,
        default: |_, _| true,
    }
    /// How long the exit drain waits for this executor.
    shutdown_timeout: Option<Duration> {
        value: OptionalDuration, valid_for: ALL_KINDS, live_for: ALL_KINDS,
        default: |_, _| None,
    }
    /// Whether calls are timed.
    timing: bool {
        value: Flag, valid_for: ALL_KINDS, live_for: NO_KIND,
        default: |_, _| false,
    }
    /// How long a task may run before it draws a warning.
    warn_after: Option<Duration> {
        value: OptionalDuration, valid_for: ALL_KINDS, live_for: NO_KIND,
        default: |_, _| None,
    }
}

fn default_core_size(options: &Options) -> usize {
    match options.kind() {
        Kind::Pool => cores().max(DEFAULT_CORE_SIZE).min(options.max_size.unwrap_or(usize::MAX)),
        Kind::Lightweight => cores(),
        Kind::ThreadPerTask | Kind::Inline | Kind::Adapter => 0,
    }
}

fn default_max_size(options: &Options) -> usize {
    match options.kind() {
        Kind::Pool => options.core_size.unwrap_or_else(|| default_core_size(options)),
        Kind::Lightweight => DEFAULT_LIGHTWEIGHT_LIMIT,
        Kind::Adapter => DEFAULT_QUEUE_CAPACITY,
        Kind::ThreadPerTask | Kind::Inline => Config::UNLIMITED,
    }
}

fn default_queue_capacity(options: &Options) -> QueueCapacity {
    QueueCapacity::Bounded(if options.kind() == Kind::Pool { DEFAULT_QUEUE_CAPACITY } else { 0 })
}

impl Config {
    /// The `max_size` of an executor without a limit. It is the figure that Spring reports too.
    pub const UNLIMITED: usize = i32::MAX as usize;
}

impl Options {
    /// The kind that was chosen, or else a pool.
    pub fn kind(&self) -> Kind {
        self.kind.unwrap_or(Kind::Pool)
    }

    /// The growth order that was chosen, or else the one that the queue's capacity implies.
    pub fn grows_first(&self) -> bool {
        self.grow_first.unwrap_or(!matches!(self.queue_capacity, Some(QueueCapacity::Bounded(_))))
    }
}

/// One entry of the table, for code that treats all settings alike.
pub struct Setting {
    /// The name of its field and of its builder method.
    pub name: &'static str,
    /// Its type, with access to its field.
    pub value: Value,
    pub(super) valid_for: &'static [Kind],
    /// The kinds of executor on which it can change while they run.
    pub live_for: &'static [Kind],
    /// Whether the user chose a value.
    pub is_set: fn(&Options) -> bool,
    pub(super) clear: fn(&mut Options),
    /// Whether two configurations have different values for it.
    pub differs: fn(&Config, &Config) -> bool,
    /// Copies its value into the first configuration from the second.
    pub copy: fn(&mut Config, &Config),
}

/// The types that a setting can have. `offhand-config` has a spelling for each.
pub enum Value {
    /// On or off.
    Flag(Field<bool>),
    /// A whole number.
    Count(Field<usize>),
    /// A whole number, or [`Config::UNLIMITED`].
    Limit(Field<usize>),
    /// A length of time.
    Duration(Field<Duration>),
    /// A length of time, or none.
    OptionalDuration(Field<Option<Duration>>),
    /// One line of text.
    Text(Field<String>),
    /// A number of bytes, or std's default.
    StackSize(Field<Option<usize>>),
    /// A kind of executor.
    Kind(Field<Kind>),
    /// A queue's capacity.
    Capacity(Field<QueueCapacity>),
    /// A rejection policy.
    Policy(Field<RejectionPolicy>),
    /// A rate limit, or none.
    Rate(Field<Option<RateLimit>>),
}

/// Access to one setting's field.
pub struct Field<T> {
    /// Reads the effective value.
    pub get: fn(&Config) -> &T,
    /// Chooses a value, or with `None` the default.
    pub set: fn(&mut Options, Option<T>),
}
