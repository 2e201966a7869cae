//! `Executor::ready`.

use std::sync::Arc;
use std::task::Poll;

use crate::current::{self, AwaitedRoom, CurrentTask};
use crate::engine::{Condition, Engine, Waiter};
use crate::exit_state::{self, OutsideCall};
use crate::sys::{fork, runtime};

/// Ends when a call would be settled without waiting, or when nobody is left to make room.
pub(crate) fn ready(engine: &Arc<Engine>) -> impl Future<Output = ()> {
    let mut waiter = None;
    let mut awaited: Option<Arc<AwaitedRoom>> = None;
    std::future::poll_fn(move |cx| {
        if awaited.take().is_some_and(|room| room.is_let_through())
            || engine.injector().has_permits()
            || fork::is_broken()
        {
            return Poll::Ready(());
        }
        let waiter = waiter.get_or_insert_with(|| Waiter::new(engine, Condition::RoomForFuture));
        let is_shut_out =
            || CurrentTask::arrival().is_none() && !matches!(exit_state::outside_call(), OutsideCall::Accept(_));
        if waiter.poll(cx.waker()).is_some() || is_shut_out() {
            return Poll::Ready(());
        }
        if let (Some(waits), Some(ticket)) = (CurrentTask::with(CurrentTask::wait_set).flatten(), waiter.ticket()) {
            let room = awaited.insert(AwaitedRoom::new(engine, ticket, cx.waker()));
            waits.replace_awaited_room(Arc::downgrade(room));
        } else if runtime::is_library_thread() {
            // If this starts a stand-in, the room that it makes wakes the waiter.
            current::poll_room_while_starving(engine, cx.waker());
        }
        Poll::Pending
    })
}
