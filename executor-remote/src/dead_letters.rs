//! Listing the calls that were set aside, and putting them back.

use std::fmt;

use offhand_core::hooks::broker::block_in_place;

use crate::binding::Binding;
use crate::dead_letter::DeadLetter;
use crate::error::{BrokerError, Severity};
use crate::setup;

/// An executor's dead letters. The methods block, and need the broker to be up.
#[derive(Clone, Copy)]
pub struct DeadLetters(&'static Binding);

impl DeadLetters {
    /// The dead letters of the executor with this name.
    ///
    /// # Errors
    /// If there is no such executor, or it has no broker.
    pub fn of(executor: &str) -> Result<Self, BrokerError> {
        let unbound = || Severity::Permanent.error(format!("no executor `{executor}` has a `broker`"));
        setup::binding(executor, || format!("`DeadLetters::of({executor:?})`")).map(Self).ok_or_else(unbound)
    }

    /// The first `limit` letters, which stay where they are. On RabbitMQ, others cannot see them meanwhile.
    ///
    /// # Errors
    /// If the broker cannot be reached.
    pub fn list(&self, limit: usize) -> Result<Vec<DeadLetter>, BrokerError> {
        block_in_place(|| self.0.broker().list_dead_letters(limit))
    }

    /// Sends each letter that `choose` picks to the queue again, with its id and a fresh set of
    /// retries, and returns how many were sent. Their handles have ended, and get no new result.
    ///
    /// # Errors
    /// If the broker cannot be reached, or RabbitMQ's queue stays full. No letter is lost.
    pub fn put_back(&self, mut choose: impl FnMut(&DeadLetter) -> bool) -> Result<usize, BrokerError> {
        block_in_place(|| self.0.broker().put_back_dead_letters(&mut choose))
    }
}

impl fmt::Debug for DeadLetters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DeadLetters").field(&self.0.caller().executor().name()).finish()
    }
}
