//! Calls that run in another process, on the same handle, failure and shutdown path as ours.
//!
//! A call is counted and reported once: by its caller if it never reached the broker, and
//! otherwise by the process that runs it, since its caller may be gone by then.

mod activity;
mod backlog;
mod delay;
mod promise;
mod slots;
mod work;

pub use activity::{ActivityGuard, begin_after_body, begin_call, begin_delivery};
pub use backlog::{Backlog, acquire, block_in_place, is_async_caller, is_task, is_task_of, kind_when_full, max_wait};
pub use delay::NotBefore;
pub use promise::{PromiseRef, Resolver, Unreported, promise, task_error, without_outcome};
pub use slots::{lendable_slots, open_slots};
pub use work::{Waiter, Work, recall};
