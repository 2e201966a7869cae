//! Spring's `@Async` for Rust.

mod setup;

pub use offhand_core::*;
pub use setup::{Builder, builder};

#[doc(hidden)]
pub use setup::{MainOptions, async_main, enter_main};
