//! What a call with `retry`, `timeout` or `key` carries. Any other call has none of it.

use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use compact_str::CompactString;

use crate::retry::CallPolicy;
use crate::time::Timestamp;

/// The text by which calls are kept in order. It may be a secret, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key(CompactString);

impl Key {
    /// The key that `value` displays as.
    pub fn of(value: &(impl Display + ?Sized)) -> Self {
        let mut text = CompactString::default();
        // A `Display` that fails leaves a shorter key, which only keeps more calls in order.
        let _ = write!(text, "{value}");
        Self(text)
    }

    /// The text, for a broker to store.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

pub(crate) struct CallOptions {
    policy: &'static CallPolicy,
    key: Option<Key>,
    /// The attempts that have begun.
    attempts: AtomicU32,
    /// When the pause before the next attempt ends.
    retry_due: AtomicU64,
}

impl CallOptions {
    pub(crate) fn new(policy: &'static CallPolicy, key: Option<Key>) -> Self {
        Self { policy, key, attempts: 0.into(), retry_due: 0.into() }
    }

    /// For a call that a broker has delivered before.
    pub(crate) fn after_attempts(policy: &'static CallPolicy, attempts: u32) -> Self {
        Self { attempts: attempts.into(), ..Self::new(policy, None) }
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        self.key.as_ref()
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.policy.timeout
    }

    pub(crate) fn attempts(&self) -> u32 {
        self.attempts.load(Relaxed)
    }

    /// Only the claim calls this. Returns whether the attempt is a retry.
    pub(crate) fn begin_attempt(&self) -> bool {
        let earlier = self.attempts();
        self.attempts.store(earlier.saturating_add(1), Relaxed);
        earlier > 0
    }

    pub(crate) fn has_retry(&self) -> bool {
        self.policy.retry.is_some()
    }

    /// Whether the call has failed before, and so has a last error to end with.
    pub(crate) fn is_retrying(&self) -> bool {
        self.has_retry() && self.attempts() > 0
    }

    /// The pause before the next attempt, unless the policy allows no other.
    pub(crate) fn next_pause(&self) -> Option<Duration> {
        self.policy.retry.as_ref()?.pause(self.attempts().saturating_sub(1))
    }

    pub(crate) fn retry_due(&self) -> Timestamp {
        Timestamp(self.retry_due.load(Relaxed))
    }

    pub(crate) fn set_retry_due(&self, due: Timestamp) {
        self.retry_due.store(due.0, Relaxed);
    }
}
