//! From what the user set to effective settings: the defaults, and what is impossible.

use std::time::Duration;

use crate::engine::{Config, Kind, QueueCapacity, RejectionPolicy};
use crate::sys::cores;

const DEFAULT_CORE_SIZE: usize = 8;
const DEFAULT_QUEUE_CAPACITY: usize = 65_536;
const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(60);
const DEFAULT_LIGHTWEIGHT_LIMIT: usize = 1_000_000;
/// Above what operating systems allow a process by default.
const MAX_CORE_SIZE: usize = 32_768;

/// A builder's plain data. `None` is a setting that nobody has named.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "each is the field of `Config` with the same name")]
pub struct Options {
    pub kind: Option<Kind>,
    pub core_size: Option<usize>,
    pub max_size: Option<usize>,
    pub queue_capacity: Option<QueueCapacity>,
    pub grow_first: Option<bool>,
    pub keep_alive: Option<Duration>,
    pub allow_core_thread_timeout: Option<bool>,
    pub prestart: Option<bool>,
    pub rejection_policy: Option<RejectionPolicy>,
    pub thread_name_prefix: Option<String>,
    pub stack_size: Option<usize>,
    pub wait_for_tasks_on_shutdown: Option<bool>,
    pub shutdown_timeout: Option<Duration>,
    pub timing: Option<bool>,
    pub warn_after: Option<Duration>,
}

impl Options {
    /// The growth order that these options imply.
    pub fn grows_first(&self) -> bool {
        self.grow_first.unwrap_or(!matches!(self.queue_capacity, Some(QueueCapacity::Bounded(_))))
    }

    /// Fills in the defaults for the executor called `name`.
    ///
    /// # Errors
    /// Each impossible setting, with what to change.
    pub fn resolve(&self, name: &str) -> Result<Config, Vec<String>> {
        let kind = self.kind.unwrap_or(Kind::Pool);
        let (core_size, max_size) = match kind {
            Kind::Pool => {
                let core =
                    self.core_size.unwrap_or(cores().max(DEFAULT_CORE_SIZE).min(self.max_size.unwrap_or(usize::MAX)));
                (core, self.max_size.unwrap_or(core))
            }
            Kind::Lightweight => {
                (self.core_size.unwrap_or_else(cores), self.max_size.unwrap_or(DEFAULT_LIGHTWEIGHT_LIMIT))
            }
            Kind::Adapter => (0, self.max_size.unwrap_or(DEFAULT_QUEUE_CAPACITY)),
            Kind::ThreadPerTask | Kind::Inline => (0, self.max_size.unwrap_or(Config::UNLIMITED)),
        };
        let queue = if kind == Kind::Pool { DEFAULT_QUEUE_CAPACITY } else { 0 };
        let prefix = || format!("{}-", if name == "default" { "task" } else { name });
        let config = Config {
            kind,
            core_size,
            max_size: max_size.min(Config::UNLIMITED),
            queue_capacity: self.queue_capacity.unwrap_or(QueueCapacity::Bounded(queue)),
            grow_first: self.grows_first(),
            keep_alive: self.keep_alive.unwrap_or(DEFAULT_KEEP_ALIVE),
            allow_core_thread_timeout: self.allow_core_thread_timeout.unwrap_or(false),
            prestart: self.prestart.unwrap_or(false),
            rejection_policy: self.rejection_policy.clone().unwrap_or_default(),
            thread_name_prefix: self.thread_name_prefix.clone().unwrap_or_else(prefix),
            stack_size: self.stack_size,
            wait_for_tasks_on_shutdown: self.wait_for_tasks_on_shutdown.unwrap_or(true),
            shutdown_timeout: self.shutdown_timeout,
            timing: self.timing.unwrap_or(false) || self.warn_after.is_some(),
            warn_after: self.warn_after,
        };
        let faults: Vec<_> = config.faults().into_iter().chain(self.without_effect_on(kind)).collect();
        if faults.is_empty() { Ok(config) } else { Err(faults) }
    }

    fn without_effect_on(&self, kind: Kind) -> impl Iterator<Item = String> {
        let keeps_threads = matches!(kind, Kind::Pool | Kind::Lightweight);
        let is_inline = kind == Kind::Inline;
        let ignored = [
            ("core_size", self.core_size.is_some() && !keeps_threads),
            ("keep_alive", self.keep_alive.is_some() && !keeps_threads),
            ("allow_core_thread_timeout", self.allow_core_thread_timeout.is_some() && !keeps_threads),
            ("prestart", self.prestart.is_some() && !keeps_threads),
            ("grow_first", self.grow_first.is_some() && kind != Kind::Pool),
            ("thread_name_prefix", self.thread_name_prefix.is_some() && is_inline),
            ("stack_size", self.stack_size.is_some() && is_inline),
        ];
        faults_where(ignored).map(move |setting| format!("{setting} has no effect on the kind {kind:?}; remove it"))
    }
}

fn faults_where<T, const N: usize>(checks: [(T, bool); N]) -> impl Iterator<Item = T> {
    checks.into_iter().filter_map(|(fault, applies)| applies.then_some(fault))
}

impl Config {
    fn faults(&self) -> Vec<String> {
        let Self { core_size: core, max_size: max, kind, .. } = *self;
        let is_pool = kind == Kind::Pool;
        let never_grows =
            is_pool && !self.grow_first && self.queue_capacity == QueueCapacity::Unbounded && max > core.max(1);
        let has_no_queue = self.queue_capacity == QueueCapacity::Bounded(0);
        faults_where([
            ("max_size is 0, so nothing could run; set it to 1 or more".into(), max == 0),
            (
                format!("core_size {core} is above max_size {max}; lower core_size or raise max_size"),
                is_pool && core > max && max > 0,
            ),
            (format!("core_size {core} is above the limit of {MAX_CORE_SIZE}; lower it"), core > MAX_CORE_SIZE),
            (format!("max_size {max} is above the limit of {}; lower it", Self::UNLIMITED), max > Self::UNLIMITED),
            ("core_size is 0, so nothing could run; set it to 1 or more".into(), kind == Kind::Lightweight && core == 0),
            (
                format!(
                    "max_size {max} can never be reached, as the pool grows only when its queue is full and the queue is \
                     unbounded; set grow_first, give the queue a capacity, or lower max_size to core_size"
                ),
                never_grows,
            ),
            (
                "allow_core_thread_timeout needs a keep_alive above zero; set one".into(),
                self.allow_core_thread_timeout && self.keep_alive.is_zero(),
            ),
            (
                "DiscardOldest has nothing to discard when queue_capacity is 0; set a capacity, or use Discard".into(),
                has_no_queue && self.rejection_policy == RejectionPolicy::DiscardOldest,
            ),
            (
                "an inline executor has neither max_size nor queue_capacity; remove them".into(),
                kind == Kind::Inline && (max < Self::UNLIMITED || !has_no_queue),
            ),
            ("thread names cannot hold a NUL character; remove it".into(), self.thread_name_prefix.contains('\0')),
        ])
        .collect()
    }

    /// What stands in the way of changing a running executor's settings from `current` to these.
    #[doc(hidden)]
    pub fn faults_as_change_to(&self, current: &Self) -> Vec<String> {
        let is_pool = current.kind == Kind::Pool;
        let fixed = faults_where([
            ("kind", self.kind != current.kind),
            ("core_size", !is_pool && self.core_size != current.core_size),
            ("keep_alive", !is_pool && self.keep_alive != current.keep_alive),
            (
                "allow_core_thread_timeout",
                !is_pool && self.allow_core_thread_timeout != current.allow_core_thread_timeout,
            ),
            ("prestart", self.prestart != current.prestart),
            ("thread_name_prefix", self.thread_name_prefix != current.thread_name_prefix),
            ("stack_size", self.stack_size != current.stack_size),
            ("timing", self.timing != current.timing),
            ("warn_after", self.warn_after != current.warn_after),
        ]);
        let fixed =
            fixed.map(|setting| format!("{setting} cannot change while the executor runs; restart to apply it"));
        self.faults().into_iter().chain(fixed).collect()
    }
}
