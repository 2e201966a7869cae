//! Every shape of function that the attributes accept. `executor-macros/tests` has the refusals.

#![forbid(unsafe_code)]
#![warn(clippy::pedantic)]

mod arguments;
mod blocks;
mod enabled_main;
mod error_handling;
mod error_text;
mod fixtures;
mod handle_types;
mod instrumented;
mod key_parameters;
mod mocks;
mod receivers;
mod registration;
mod remote_methods;
mod results;
#[allow(clippy::pedantic)]
#[path = "../support/mod.rs"]
mod support;
mod surroundings;
