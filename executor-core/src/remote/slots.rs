//! How many calls a worker should take from its broker.

use std::task::Waker;

use crate::current::remote_waits;
use crate::executor::Executor;

/// How many calls `executor` can run at once: none while it is paused or shut down.
pub fn open_slots(executor: &Executor) -> usize {
    executor.engine().read(|state| if state.is_paused() || state.is_closed() { 0 } else { state.config().max_size })
}

/// How many slots are unused because their tasks wait for remote calls on `executor`. Only a call that is
/// delivered with [`Waiter::MayBeTask`](super::Waiter) gets one. If there is none, `waker` fires when there may be.
pub fn lendable_slots(executor: &Executor, waker: Option<&Waker>) -> usize {
    remote_waits::idle_slots(executor.engine().id(), waker)
}
