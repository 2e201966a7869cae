//! What follows a call to its body, and what executors show of themselves.

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod subject;

#[cfg(feature = "tracing")]
mod capture;
mod decorators;
mod failure_log;
#[cfg(feature = "tracing")]
mod failure_span;
#[cfg(feature = "metrics")]
mod metrics;
mod overruns;
#[cfg(feature = "tokio")]
mod runtime;
mod snapshots;
#[cfg(feature = "tracing")]
mod span_depth;
#[cfg(feature = "tracing")]
mod spans;
#[cfg(target_os = "linux")]
mod threads;
