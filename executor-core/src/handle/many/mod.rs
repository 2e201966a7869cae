//! Waiting for many handles at once, in blocking or in async code.

mod finishing_order;
mod first_success;
mod join_all;

use std::pin::pin;
use std::task::{Poll, Waker};

pub use self::finishing_order::{FinishingOrder, finishing_order};
pub use self::first_success::{NoSuccess, first_success, first_success_async};
pub use self::join_all::{join_all, join_all_async};
use crate::sys::park::Deadline;
use crate::time;

/// Completes when `is_ready` returns true, or when the deadline has passed.
async fn poll_until(deadline: Deadline, mut is_ready: impl FnMut(&Waker) -> bool) {
    let mut timer = pin!(time::sleep_until(deadline));
    std::future::poll_fn(|cx| if is_ready(cx.waker()) { Poll::Ready(()) } else { timer.as_mut().poll(cx) }).await;
}
