//! What the attributes expand to. None of it is public API.

mod before;
mod call;
mod lend;
mod probe;
mod registration;
mod send_check;

pub use offhand_core::hooks::*;
pub use offhand_macros::deferred_task;

pub use self::before::call_before;
pub use self::call::{hand_over, hand_over_async, refused, refused_async};
pub use self::lend::{as_impl_as_ref, as_impl_into, copy, share};
pub use self::probe::{FindErr, Probe, no_err};
pub use self::registration::{definition, make_configurer, settings};
pub use self::send_check::SendCheck;
pub use crate::setup::{MainOptions, async_main, enter_main};

#[cfg(feature = "amqp")]
pub use offhand_amqp::hooks as remote;
