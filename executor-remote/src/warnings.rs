//! Warnings about a broker, each logged once for as long as the trouble lasts.

use std::collections::HashSet;
use std::sync::Mutex;

use offhand_core::hooks::lock;

use crate::error::BrokerError;

const MAX_REMEMBERED: usize = 32;

pub(crate) fn warn(executor: &str, message: std::fmt::Arguments<'_>) {
    offhand_core::hooks::warn(format_args!("executor `{executor}`: {message}"));
}

/// One executor's warnings since its broker last worked.
pub struct Warnings {
    executor: String,
    logged: Mutex<HashSet<String>>,
}

impl Warnings {
    /// Each warning names `executor`.
    pub fn new(executor: &str) -> Self {
        Self { executor: executor.into(), logged: Mutex::default() }
    }

    /// Logs `warning`, unless it has been logged already.
    pub fn warn_once(&self, warning: String) {
        let mut logged = lock(&self.logged);
        if logged.len() < MAX_REMEMBERED && logged.insert(warning.clone()) {
            drop(logged);
            warn(&self.executor, format_args!("{warning}"));
        }
    }

    /// For an error after which the work is tried again.
    pub fn warn_of_error(&self, error: &BrokerError) {
        self.warn_once(format!("{error}; trying again"));
    }

    /// Says that the trouble is over, if there was any.
    pub fn note_recovery(&self) {
        let logged = std::mem::take(&mut *lock(&self.logged));
        if !logged.is_empty() {
            warn(&self.executor, format_args!("the broker works again"));
        }
    }
}
