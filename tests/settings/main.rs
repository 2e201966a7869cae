//! Settings from files and the environment, and changes to running executors.
#![cfg(feature = "config")]

mod boot;
mod brokers;
mod case;
mod customize;
mod docs;
mod effects;
mod encodings;
mod environment;
mod example;
mod formats;
mod keys;
mod late_variables;
mod limits;
mod mistakes;
mod own_keys;
mod placeholders;
mod profile_files;
mod profiles;
mod reload;
mod setters;
#[path = "../support/mod.rs"]
mod support;
