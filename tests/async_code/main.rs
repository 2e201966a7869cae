//! Async callers and async bodies, with tokio and without.
#![cfg(feature = "tokio")]

#[path = "../support/mod.rs"]
mod support;

mod abort;
mod awaiting;
mod backpressure;
mod bodies;
mod callers;
mod children;
mod echo;
mod long_waits;
mod main_function;
mod on_caller;
mod pacing;
mod spawned;
mod tokio_threads;
