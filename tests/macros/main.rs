//! Every shape of function that the attributes accept. `executor-macros/tests` has the refusals.

#![forbid(unsafe_code)]
#![warn(clippy::pedantic)]

mod arguments;
mod blocks;
mod enabled_main;
mod fixtures;
mod instrumented;
mod receivers;
mod registration;
mod results;
#[allow(clippy::pedantic)]
#[path = "../support/mod.rs"]
mod support;
mod surroundings;
