//! What the test binaries share. Each includes it with
//! `#[path = "../support/mod.rs"] mod support;`.

#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

mod child;
mod drops;
mod gate;
mod memory;
mod process;
mod record;
mod waiting;

pub use child::{alone, child_command, in_child, is_child};
pub use drops::{DropCounter, DropToken, PanicOnDrop};
pub use gate::Gate;
pub use memory::{assert_flat_memory, peak_kibibytes, process_status};
pub use process::{Outcome, Process, example, example_with_features, run};
pub use record::{Record, assert_mentions, thread_name};
pub use waiting::{Background, GIVE_UP, background, block_on, eventually, eventually_eq, watchdog};
