//! Finds settings that are impossible, alone or together. Each fault is a sentence that says what to change.

use super::table::{Config, Options, SETTINGS, Setting, with_defaults};
use super::values::{Kind, QueueCapacity};
use crate::policy::RejectionPolicy;

/// This is more threads than operating systems allow a process by default.
const MAX_CORE_SIZE: usize = 32_768;

impl Options {
    /// Fills in the defaults for the executor called `name`.
    ///
    /// # Errors
    /// Each impossible setting, with what to change.
    pub fn resolve(&self, name: &str) -> Result<Config, Vec<String>> {
        let mut config = with_defaults(self, name);
        config.max_size = config.max_size.min(Config::UNLIMITED);
        config.timing |= config.warn_after.is_some();

        let kind = config.kind;
        let without_effect = invalid_for(kind)
            .filter(|setting| (setting.is_set)(self))
            .map(|setting| format!("{} has no effect on the kind {kind:?}; remove it", setting.name));
        let faults: Vec<_> = faults_in(&config).into_iter().chain(without_effect).collect();
        if faults.is_empty() { Ok(config) } else { Err(faults) }
    }

    /// Unsets the options that would be faults on the chosen kind.
    pub fn drop_what_the_kind_lacks(&mut self) {
        invalid_for(self.kind()).for_each(|setting| (setting.clear)(self));
        if self.kind() == Kind::Inline {
            self.max_size = None;
            self.queue_capacity = None;
            self.rate_limit = None;
            self.rejection_policy.take_if(|policy| *policy == RejectionPolicy::DiscardOldest);
        }
    }
}

/// The reasons why an executor that runs with `current` cannot change to `revised`.
pub fn faults_in_change(current: &Config, revised: &Config) -> Vec<String> {
    let not_live = SETTINGS
        .iter()
        .filter(|setting| !setting.live_for.contains(&current.kind) && (setting.differs)(current, revised))
        .map(|setting| format!("{} cannot change while the executor runs; restart to apply it", setting.name));
    faults_in(revised).into_iter().chain(not_live).collect()
}

fn invalid_for(kind: Kind) -> impl Iterator<Item = &'static Setting> {
    SETTINGS.iter().filter(move |setting| !setting.valid_for.contains(&kind))
}

fn faults_in(config: &Config) -> Vec<String> {
    let Config { core_size: core, max_size: max, kind, .. } = *config;
    let is_pool = kind == Kind::Pool;
    let never_grows =
        is_pool && !config.grow_first && config.queue_capacity == QueueCapacity::Unbounded && max > core.max(1);
    let has_no_queue = config.queue_capacity == QueueCapacity::Bounded(0);
    let checks = [
        ("max_size is 0, so nothing could run; set it to 1 or more".into(), max == 0),
        (
            format!("core_size {core} is above max_size {max}; lower core_size or raise max_size"),
            is_pool && core > max && max > 0,
        ),
        (format!("core_size {core} is above the limit of {MAX_CORE_SIZE}; lower it"), core > MAX_CORE_SIZE),
        (format!("max_size {max} is above the limit of {}; lower it", Config::UNLIMITED), max > Config::UNLIMITED),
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
            config.allow_core_thread_timeout && config.keep_alive.is_zero(),
        ),
        (
            "DiscardOldest has nothing to discard when queue_capacity is 0; set a capacity, or use Discard".into(),
            has_no_queue && config.rejection_policy == RejectionPolicy::DiscardOldest,
        ),
        (
            "an inline executor has neither max_size nor queue_capacity; remove them".into(),
            kind == Kind::Inline && (max < Config::UNLIMITED || !has_no_queue),
        ),
        (
            "a rate_limit needs at least one call and a period above zero; to stop an executor, pause it".into(),
            config.rate_limit.is_some_and(|limit| limit.calls == 0 || limit.period.is_zero()),
        ),
        (
            "CallerRuns would run calls past the rate_limit; use Block or Abort".into(),
            config.rate_limit.is_some() && config.rejection_policy == RejectionPolicy::CallerRuns,
        ),
        (
            "an inline executor cannot keep a call for later, so it has no rate_limit; remove it, or use a pool".into(),
            config.rate_limit.is_some() && kind == Kind::Inline,
        ),
        ("thread names cannot hold a NUL character; remove it".into(), config.thread_name_prefix.contains('\0')),
    ];
    checks.into_iter().filter_map(|(fault, applies)| applies.then_some(fault)).collect()
}
