//! Waiting until a broker has a call.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::{TAKEN, TaskHandle};
use crate::current;
use crate::error::TaskError;
use crate::sys::park::Deadline;
use crate::task::ConfirmState;

/// A call on its way to a broker, from [`TaskHandle::confirmed`]: [`join`](Self::join) or
/// `.await` it.
#[must_use = "nothing waits unless you join or await this"]
pub struct Confirmed<T, E = Infallible>(Option<TaskHandle<T, E>>);

impl<T, E> TaskHandle<T, E> {
    /// Waits until the broker has stored a remote call, which then survives this process, and gives
    /// the handle back. For a call that stays in the process it is [`accepted`](Self::accepted).
    pub fn confirmed(self) -> Confirmed<T, E> {
        Confirmed(Some(self))
    }

    fn confirm_state(&self) -> ConfirmState {
        self.call.as_ref().map_or(ConfirmState::Local, |call| call.confirm_state())
    }
}

impl<T, E> Confirmed<T, E> {
    /// Blocks until the broker has answered. In async code, write `.await` instead.
    ///
    /// # Errors
    /// If the call was refused, or was not confirmed in time. The failure then counts as read.
    #[track_caller]
    pub fn join(mut self) -> Result<TaskHandle<T, E>, TaskError> {
        if self.0.as_ref().is_some_and(|handle| handle.confirm_state() == ConfirmState::Unconfirmed) {
            current::warn_if_async("confirmed().join()", "confirmed().await");
            current::wait(Deadline::Never, |waker| self.is_answered(waker));
        }
        self.take()
    }

    fn is_answered(&self, waker: &Waker) -> bool {
        let call = self.0.as_ref().expect(TAKEN).call.as_ref();
        call.is_none_or(|call| {
            let is_unconfirmed = || call.confirm_state() == ConfirmState::Unconfirmed;
            // The confirmation may have come before the waker was stored, so check again.
            !is_unconfirmed() || call.poll_done(waker) || !is_unconfirmed()
        })
    }

    fn take(&mut self) -> Result<TaskHandle<T, E>, TaskError> {
        let handle = self.0.take().expect(TAKEN);
        match handle.confirm_state() {
            ConfirmState::Local => handle.accepted(),
            ConfirmState::Confirmed => Ok(handle),
            // A result confirms its call, so this call has ended without one.
            ConfirmState::Unconfirmed => Err(handle.into_refusal()),
        }
    }
}

impl<T, E> Future for Confirmed<T, E> {
    type Output = Result<TaskHandle<T, E>, TaskError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.is_answered(cx.waker()) { Poll::Ready(self.take()) } else { Poll::Pending }
    }
}

impl<T, E> fmt::Debug for Confirmed<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Confirmed").field(&self.0).finish()
    }
}
