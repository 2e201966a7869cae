//! The *cell*: one block of memory for a call. It holds a header, then the body, and later the
//! output in the body's place.
//!
//! Three kinds of owner keep a cell alive, and the last one frees it:
//! - a [`TaskRef`] may look at the header, and try to become the claim;
//! - the one [`Claim`] has the body to itself, until it publishes the outcome;
//! - the one [`JoinRef`] has the outcome to itself after that.
//!
//! An outcome that nobody takes is disposed of by whichever comes second: the claim that publishes
//! it, or the `JoinRef` that is dropped. Both change one word, so a failure is reported exactly once.
#![allow(unsafe_code)]

// Each module uses only those above it.
mod body;
mod options;
mod recycler;
mod state;

mod recycled_once;
mod vtable;

mod trailer;

mod header;

mod raw;

mod task_ref;

mod unread;

mod claim;
mod join;

mod create;
#[cfg(all(test, offhand_loom))]
mod models;
#[cfg(all(test, not(offhand_loom)))]
mod tests;

pub use body::BodyKind;
pub(crate) use claim::{Claim, CurrentCall, EarlyOutcome};
pub use create::is_bulky;
#[cfg(test)]
pub(crate) use create::test_call;
pub(crate) use create::{new_async, new_plain, new_retryable};
pub(crate) use header::Header;
pub(crate) use join::JoinRef;
pub(crate) use options::CallOptions;
pub use options::Key;
pub(crate) use state::{Arrival, Hold, Status};
pub(crate) use task_ref::{TaskRef, Watcher};
pub(crate) use trailer::{ConfirmState, Report};
pub(crate) use unread::{print_unread, report_progress, report_unread, report_unread_from_now_on, unread_failures};
pub(crate) use vtable::Stage;
