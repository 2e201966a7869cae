//! Async callers and async bodies, with tokio and without.
#![cfg(feature = "tokio")]

#[path = "../support/mod.rs"]
mod support;

mod awaiting;
mod bodies;
mod callers;
mod children;
mod echo;
mod main_function;
mod on_caller;
mod pacing;
mod tokio_threads;
