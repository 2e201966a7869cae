//! `retry`, `timeout`, `key`, delays and rate limits. Most cases run on a test scope's virtual clock.
#![cfg(feature = "tokio")]

#[path = "../support/mod.rs"]
mod support;

mod delays;
mod joins;
mod keys;
#[cfg(target_os = "linux")]
mod memory;
mod model;
mod rates;
mod retries;
mod shapes;
mod stopping;
mod subject;
mod timeouts;
