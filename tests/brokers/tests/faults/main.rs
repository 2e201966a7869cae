//! Remote tasks on real brokers, while processes, connections and servers fail.
//!
//! ```text
//! scripts/postgres.sh start
//! cargo test -p offhand-broker-tests -- --include-ignored postgres::
//! scripts/rabbitmq.sh start
//! cargo test -p offhand-broker-tests -- --include-ignored rabbitmq::
//! ```
#![cfg(unix)]

mod rig;

mod shared;

mod postgres;
mod rabbitmq;
