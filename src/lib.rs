//! Spring's `@Async` for Rust.
