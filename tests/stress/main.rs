//! Many callers and every kind of trouble at once, with a ledger; and memory under millions of calls.

#[path = "../support/mod.rs"]
mod support;

mod calls;
mod ledger;
mod meddling;
#[cfg(target_os = "linux")]
mod memory;
mod rounds;
#[cfg(unix)]
mod sigterm;
