//! What `retry` and `timeout` ask of a call's attempts.

mod body;
mod policy;

use std::sync::Mutex;
use std::time::Duration;

pub(crate) use body::{Retryable, Retrying};
pub use policy::{Backoff, RetryPolicy};

use crate::sys::lock;

/// The options that all calls of one function share.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallPolicy {
    /// Without one, a call has one attempt.
    pub retry: Option<RetryPolicy>,
    /// How long each attempt may take.
    pub timeout: Option<Duration>,
}

impl CallPolicy {
    /// One attempt, without a limit.
    pub const NONE: &Self = &Self { retry: None, timeout: None };

    /// Calls then share the policy without counting references. A program has only a few distinct ones.
    pub fn intern(self) -> &'static Self {
        static POLICIES: Mutex<Vec<&'static CallPolicy>> = Mutex::new(Vec::new());
        let mut policies = lock(&POLICIES);
        policies.iter().copied().find(|known| **known == self).unwrap_or_else(|| {
            let new = &*Box::leak(Box::new(self));
            policies.push(new);
            new
        })
    }
}
