//! What is particular to PostgreSQL.

mod bad_calls;
mod clocks;
mod connections;
mod delays;
mod keys;
mod kills;
mod leases;
mod notifications;
mod sample;
mod schedules;
mod schema;
mod security;
mod server_faults;
mod settings;
mod tables;
mod test_scope;
mod transactions;
