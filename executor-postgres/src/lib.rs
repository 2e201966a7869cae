//! PostgreSQL executors for [offhand](https://docs.rs/offhand).
//!
//! Depend on `offhand` with its feature `postgres`, which re-exports all that programs need from here.

// Each module uses only those above it.
mod address;
mod error;
mod time;

mod schema;

mod link;

mod listener;

mod queue;

mod caller;
mod dead_letters;
mod worker;

mod broker;

mod transaction;

pub use transaction::{Statement, in_transaction, statement};

/// What the facade calls. None of it is public API.
#[doc(hidden)]
pub mod hooks {
    pub use crate::broker::new_broker;
}
