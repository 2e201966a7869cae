//! How a call gets in, and what happens when it cannot.

mod admission;
mod policy;
mod room;
mod saturation;

pub use policy::{RejectedCall, RejectionPolicy};
pub(crate) use room::RoomWait;
pub(super) use room::Ticket;
