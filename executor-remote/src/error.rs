//! Errors from the broker. Their messages never contain a credential.

use std::{error, fmt};

/// The broker could not be reached, or refused what was asked of it.
#[derive(Clone, Debug)]
pub struct BrokerError {
    message: String,
    severity: Severity,
}

/// Whether trying again can help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The error may go away by itself, as when a server restarts.
    Transient,
    /// Someone has to change a setting, here or on the broker.
    Permanent,
}

impl Severity {
    /// An error of this severity.
    pub fn error(self, message: impl Into<String>) -> BrokerError {
        BrokerError { message: message.into(), severity: self }
    }

    /// The severity of `error`.
    pub fn of(error: &BrokerError) -> Self {
        error.severity
    }
}

/// Puts `context` in front of the error's message.
pub fn in_context(context: impl fmt::Display, error: BrokerError) -> BrokerError {
    error.severity.error(format!("{context}: {error}"))
}

/// The error for a request whose time is up.
pub fn unanswered() -> BrokerError {
    Severity::Transient.error("the broker does not answer")
}

impl fmt::Display for BrokerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl error::Error for BrokerError {}
