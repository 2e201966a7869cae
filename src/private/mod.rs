//! What the attributes expand to. None of it is public API.

mod before;
mod call;
mod call_options;
mod error_probe;
mod lend;
mod registration;
mod result_probe;
mod send_check;
mod small_copy;

pub use offhand_core::hooks::macros::*;
pub use offhand_macros::deferred_task;

pub use self::before::call_before;
pub use self::call::{hand_over, hand_over_async, refused, refused_async};
pub use self::call_options::{key_of, must_be_clone, must_be_fallible};
pub use self::error_probe::{ErrorProbe, ViewByTraits};
pub use self::lend::{as_impl_as_ref, as_impl_into, copy, share, share_receiver};
pub use self::registration::{definition, make_configurer, receiver, settings};
pub use self::result_probe::{NotAResult, PassValue, ResultProbe, TaskHandleOf, ValueCheck};
pub use self::send_check::SendCheck;
pub use self::small_copy::small_copy;
pub use crate::setup::{MainOptions, async_main, enter_main};

#[cfg(feature = "__remote")]
pub use offhand_remote::hooks::macros as remote;
