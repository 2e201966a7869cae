//! Draining, pausing, executors that wait on themselves, and threads that cannot be had.

#[path = "../support/mod.rs"]
mod support;

mod blocking;
mod cells;
mod crossings;
mod drain;
mod fixtures;
mod lending;
mod model;
mod pause;
mod races;
mod spawn_failure;
mod stopping;
