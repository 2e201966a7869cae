//! `#[scheduled]`, `#[service]` and `provide`.
//!
//! Every schedule here is off, unless a variable fills in its placeholder. So each case runs in a
//! child process, with only its own schedules on.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "config")]
mod harness;
#[cfg(feature = "config")]
mod process;
#[cfg(feature = "config")]
mod services;
#[cfg(feature = "config")]
mod timing;
