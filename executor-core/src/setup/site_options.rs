//! The numbers and durations of an attribute, as they are written, and what they come to.

use std::time::Duration;

use super::entries::ExternalSettings;
use crate::retry::{Backoff, CallPolicy, RetryPolicy};
use crate::time::duration;

const DEFAULT_MAX_RETRIES: u32 = 3;
const DEFAULT_DELAY: Duration = Duration::from_secs(1);

/// A value, or a placeholder such as `${partner.timeout:10s}`.
pub(super) type Written = Option<&'static str>;

/// The options of `#[async_task]` that start-up reads.
pub struct SiteOptions {
    /// `retry` or `retry(…)`.
    pub retry: Option<RetryOptions>,
    /// `timeout = …`.
    pub timeout: Written,
    /// Whether there is a `key = …`.
    pub has_key: bool,
}

/// The contents of `retry(…)`.
#[expect(missing_docs, reason = "the fields are named for the attribute's options")]
pub struct RetryOptions {
    pub max_retries: Written,
    pub delay: Written,
    pub multiplier: Written,
    pub max_delay: Written,
    pub jitter: Written,
}

/// Reads the options of one function, and collects what is wrong with them.
pub(super) struct OptionReader<'a> {
    settings: &'a dyn ExternalSettings,
    executor: &'a str,
    faults: Vec<String>,
}

impl<'a> OptionReader<'a> {
    pub(super) fn new(settings: &'a dyn ExternalSettings, executor: &'a str) -> Self {
        Self { settings, executor, faults: Vec::new() }
    }

    pub(super) fn call_policy(mut self, options: &SiteOptions) -> Result<&'static CallPolicy, Vec<String>> {
        let retry = options.retry.as_ref().map(|retry| self.retry_policy(retry));
        let policy = CallPolicy { retry, timeout: self.positive_duration("timeout", options.timeout) };
        self.finish(policy).map(CallPolicy::intern)
    }

    pub(super) fn finish<T>(self, value: T) -> Result<T, Vec<String>> {
        if self.faults.is_empty() { Ok(value) } else { Err(self.faults) }
    }

    fn retry_policy(&mut self, retry: &RetryOptions) -> RetryPolicy {
        let factor = |text: &str| text.parse().ok().filter(|factor: &f64| factor.is_finite() && *factor >= 1.0);
        let count = |text: &str| text.replace('_', "").parse().ok();
        let max_retries = self.read("max_retries", retry.max_retries, "a whole number, 0 or more", count);
        let backoff = Backoff::Exponential {
            delay: self.duration("delay", retry.delay).unwrap_or(DEFAULT_DELAY),
            multiplier: self.read("multiplier", retry.multiplier, "a number, 1 or more", factor).unwrap_or(1.0),
            max_delay: self.positive_duration("max_delay", retry.max_delay).unwrap_or(Duration::MAX),
            jitter: self.duration("jitter", retry.jitter).unwrap_or_default(),
        };
        RetryPolicy { max_retries: max_retries.unwrap_or(DEFAULT_MAX_RETRIES), backoff }
    }

    pub(super) fn duration(&mut self, option: &str, written: Written) -> Option<Duration> {
        self.read(option, written, "a whole number and its unit, such as 500ms, 10s or 1m", duration::parse)
    }

    pub(super) fn positive_duration(&mut self, option: &str, written: Written) -> Option<Duration> {
        let expected = "a whole number above 0 and its unit, such as 500ms, 10s or 1m";
        self.read(option, written, expected, |text| duration::parse(text).filter(|duration| !duration.is_zero()))
    }

    /// A value from the settings is never quoted, since it may be a secret under the wrong key.
    fn read<T>(
        &mut self,
        option: &str,
        written: Written,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        self.read_with(option, written, |text| parse(text).ok_or_else(|| format!("expected {expected}")))
    }

    pub(super) fn read_with<T>(
        &mut self,
        option: &str,
        written: Written,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let written = written?;
        let value = self.expand(written).and_then(|text| parse(text.trim()));
        value.map_err(|why| self.faults.push(format!("`{option} = {written:?}`: {why}"))).ok()
    }

    pub(super) fn expand(&self, written: &str) -> Result<String, String> {
        let Some(inside) = written.trim().strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else {
            return Ok(written.to_owned());
        };
        let (key, fallback) = inside.split_once(':').map_or((inside, None), |(key, fallback)| (key, Some(fallback)));
        match (self.settings.value(self.executor, key.trim())?, fallback) {
            (Some(value), _) => Ok(value),
            (None, Some(fallback)) => self.expand(fallback),
            (None, None) => Err(format!("nothing sets `{key}`; set it, or write `${{{key}:fallback}}`")),
        }
    }
}
