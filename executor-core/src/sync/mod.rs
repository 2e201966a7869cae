//! All that callers and workers agree on without the executor's lock.
//!
//! The lock guards the executor's state. Three parts let the usual call and the usual worker skip it.
//!
//! # [`Channel`]: no call is admitted unseen
//! A caller that finds a permit may queue its call. Permits are granted under the lock, never more
//! than there is room for. Whoever takes room away (a shutdown, a pause, a resize, a worker that
//! retires) first revokes the rest, under the lock. Taking and revoking both read and modify one
//! word, so one comes first: either the caller finds no permit and asks under the lock, or the
//! revoker counts its call as admitted. No worker leaves while an admitted call waits, even one
//! that its caller has yet to write.
//!
//! # [`Idle`]: no worker sleeps beside a queued call
//! A worker is *working*, *searching* (about to look at the queue) or *sleeping*.
//! - A caller queues its call, fences, and wakes a sleeper if nobody is searching.
//! - A worker that goes to sleep says so, fences, and looks at the queue again.
//! - A searcher that finds a call stops searching and fences. If calls remain and nobody else is
//!   searching, it wakes a successor before it runs a body that may block.
//!
//! Of two fences one comes first. So either the caller sees the worker's new state and wakes
//! somebody itself, or the worker sees the call. The waker counts its sleeper as searching at once,
//! so a burst pays for one wake-up at a time. The newest sleeper wakes first, which lets surplus
//! workers reach their keep-alive.
//!
//! # [`SharedFlags`]: no worker misses a request
//! Between two calls a worker updates its stats, fences, and reads the flags. Whoever needs the
//! workers' attention sets a flag, fences, and reads their stats. Again one sees the other.

mod channel;
mod flags;
mod idle;
mod latch;
#[cfg(all(test, offhand_loom))]
mod models;
pub(crate) mod shim;
#[cfg(all(test, not(offhand_loom)))]
mod tests;

pub(crate) use channel::{Channel, Cursor, Pointer};
pub(crate) use flags::{SharedFlags, WorkerFlags};
pub(crate) use idle::{Idle, Sleeper};
pub(crate) use latch::{Latch, LatchWait};
