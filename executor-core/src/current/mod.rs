//! The task that runs on this thread, and how it waits without deadlocking its executor.

mod awaited_room;
mod blocking;
pub(crate) mod remote_waits;
mod starvation;
mod task;
mod wait_set;

pub(crate) use awaited_room::AwaitedRoom;
pub(crate) use blocking::{BlockedThread, block_on, blocking, wait, wait_for_slot, want, warn_if_async};
pub(crate) use starvation::poll_room_while_starving;
pub(crate) use task::{CurrentTask, ThreadUse};
pub use task::{attempt, is_cancelled, is_shutting_down};
pub(crate) use wait_set::WaitSet;
