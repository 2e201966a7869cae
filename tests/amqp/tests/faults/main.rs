//! Remote tasks on a real broker, while processes, connections and nodes fail.
//!
//! ```text
//! scripts/rabbitmq.sh start
//! cargo test -p offhand-amqp-tests -- --include-ignored
//! ```
#![cfg(unix)]

mod rig;

mod bad_messages;
mod broker_faults;
mod drains;
mod everyday;
mod full_queue;
mod handlers;
mod in_process;
mod releases;
mod security;
mod starting;
mod worker_faults;
