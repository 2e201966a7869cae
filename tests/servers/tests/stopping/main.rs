//! Real web servers, in child processes, that get SIGTERM while they handle requests.
#![cfg(unix)]

#[path = "../../../support/mod.rs"]
mod support;

mod client;
mod server;
mod traffic;

mod actix_recipe;
mod under_load;
