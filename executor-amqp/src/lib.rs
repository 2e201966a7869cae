//! RabbitMQ executors for [offhand](https://docs.rs/offhand).
//!
//! Depend on `offhand` with its feature `amqp`, which re-exports all that programs need from here.

// Each module uses only those above it.
mod error;
mod io;

mod broker;
mod wire;

mod task;

mod caller;
mod worker;

mod binding;
mod setup;

mod call;
mod dead_letters;

pub use dead_letters::{DeadLetter, DeadLetters};
pub use error::BrokerError;
pub use worker::{Call, current_call};

/// What the macros and the facade call. None of it is public API.
#[doc(hidden)]
pub mod hooks {
    pub use crate::call::{Arguments, call, call_async};
    pub use crate::setup::{bind, check_brokers, prepare, start_workers, waiting_workers};
    pub use crate::task::{RemoteEntry, RemoteTask, Returned, Runner, executors_with_tasks};
    pub use crate::wire::{ArgumentReader, ArgumentWriter, Malformed};
}

/// Ignores poisoning, because no panic can leave the data under these locks half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn warn(executor: &str, message: std::fmt::Arguments<'_>) {
    offhand_core::hooks::warn(format_args!("executor `{executor}`: {message}"));
}
