//! Pools, their handles and their policies.

#[path = "../support/mod.rs"]
mod support;

mod fixtures;

mod annotated;
mod cancel;
mod examples;
mod failures;
mod growth;
mod handles;
#[cfg(target_os = "linux")]
mod idle;
mod panics;
mod policies;
mod resize;
mod room;
mod settings;
mod shutdown;
mod spring_traces;
