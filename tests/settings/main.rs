//! Settings from files and the environment, and changes to running executors.
#![cfg(feature = "config")]

mod case;
mod environment;
mod formats;
mod limits;
mod mistakes;
mod own_keys;
mod profiles;
#[path = "../support/mod.rs"]
mod support;
