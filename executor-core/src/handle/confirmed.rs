//! Waiting until a broker has a call.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::{TAKEN, TaskHandle};
use crate::error::TaskError;
use crate::sys::park::{Deadline, Parker};
use crate::task::Custody;

/// A call on its way to a broker, from [`TaskHandle::confirmed`]: [`join`](Self::join) or
/// `.await` it.
#[derive(Debug)]
#[must_use = "nothing waits unless you join or await this"]
pub struct Confirmed<R>(Option<TaskHandle<R>>);

impl<R> TaskHandle<R> {
    /// Waits until the broker has stored a remote call, which then survives this process, and gives
    /// the handle back. For a call that stays in the process it is [`accepted`](Self::accepted).
    pub fn confirmed(self) -> Confirmed<R> {
        Confirmed(Some(self))
    }

    fn custody(&self) -> Custody {
        self.receipt.as_ref().map_or(Custody::Local, |receipt| receipt.custody())
    }
}

impl<R> Confirmed<R> {
    /// Blocks until the broker has answered. In async code, write `.await` instead.
    ///
    /// # Errors
    /// If the call was refused, or was not confirmed in time. The failure then counts as read.
    pub fn join(mut self) -> Result<TaskHandle<R>, TaskError> {
        Parker::new().wait(Deadline::Never, |waker| self.is_answered(waker));
        self.take()
    }

    fn is_answered(&self, waker: &Waker) -> bool {
        let receipt = self.0.as_ref().expect(TAKEN).receipt.as_ref();
        receipt.is_none_or(|receipt| {
            let is_out = || receipt.custody() == Custody::Unconfirmed;
            // The second look is for a confirmation that came before the waker was in place.
            !is_out() || receipt.poll_as_awaiter(waker) || !is_out()
        })
    }

    fn take(&mut self) -> Result<TaskHandle<R>, TaskError> {
        let handle = self.0.take().expect(TAKEN);
        match handle.custody() {
            Custody::Local => handle.accepted(),
            Custody::Confirmed => Ok(handle),
            Custody::Unconfirmed => handle.join().map(|_| unreachable!("a result confirms its call")),
        }
    }
}

impl<R> Future for Confirmed<R> {
    type Output = Result<TaskHandle<R>, TaskError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.is_answered(cx.waker()) { Poll::Ready(self.take()) } else { Poll::Pending }
    }
}
