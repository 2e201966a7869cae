//! RabbitMQ executors for [offhand](https://docs.rs/offhand).
//!
//! Depend on `offhand` with its feature `amqp`. Nothing here is public API.

// Each module uses only those above it.
mod error;

mod transport;
mod wire;

mod caller;
mod dead_letters;
mod delivery;
mod limits;
mod worker;

mod broker;

#[doc(hidden)]
pub use broker::new_broker;
