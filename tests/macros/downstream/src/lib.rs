//! Lints see the user's code, and not the expansion.

pub mod clean;
pub mod warned;
