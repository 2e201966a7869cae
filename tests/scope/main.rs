//! `test_scope()`.

#[path = "../support/mod.rs"]
mod support;

mod failures;
mod inline;
mod isolation;
mod program;
#[cfg(feature = "tokio")]
mod with_tokio;
