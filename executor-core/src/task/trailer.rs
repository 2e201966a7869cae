//! The parts that most calls never need. They are allocated beside the cell on demand.

use std::sync::Arc;
use std::task::Waker;

use once_cell::race::OnceBox;
use slab::Slab;

use super::options::CallOptions;
use super::recycled_once::RecycledOnce;
use crate::context::{CallSpan, Context, Inherited};
use crate::error::TaskError;
use crate::failure::{FailureDetail, Reporter, TaskFailure};
use crate::origin::Origin;
use crate::sync::shim::Mutex;
use crate::sys::unwind::contain;

/// For a call that something outside the process resolves: whether that has the call by now.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ConfirmState {
    #[default]
    Local,
    Unconfirmed,
    Confirmed,
}

/// In a traced program every call has a context, so that is kept in a small block of its own.
#[derive(Default)]
pub(super) struct Trailer {
    pub(super) context: Mutex<Option<Context>>,
    pub(super) options: RecycledOnce<CallOptions>,
    pub(super) join: OnceBox<Mutex<JoinState>>,
}

/// What a call needs only if somebody waits for it, or if it fails.
#[derive(Default)]
pub(super) struct JoinState {
    pub(super) confirm: ConfirmState,
    pub(super) within_handler: bool,
    pub(super) was_refused: bool,
    /// Why there is no output.
    pub(super) error: Option<TaskError>,
    /// It is set if the call has failed.
    pub(super) failed_on: Option<Arc<Reporter>>,
    /// Whether the failure has yet to be read or reported. While this is set on a call that is
    /// done, whoever holds the lock may look at the output.
    pub(super) is_unread: bool,
    /// The span in which the failure is reported.
    pub(super) span: CallSpan,
    /// Whoever last polled the handle.
    pub(super) awaiter: Option<Waker>,
    /// Any number of others that want to know when the call ends.
    pub(super) watchers: Slab<Waker>,
}

impl JoinState {
    /// Takes on the duty to report the call's failure, if nobody has.
    pub(super) fn take_unread(&mut self) -> Option<Arc<Reporter>> {
        self.failed_on.clone().filter(|_| std::mem::take(&mut self.is_unread))
    }
}

/// A failure on its way to a handler.
pub(crate) struct Report {
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) within_handler: bool,
    pub(crate) origin: Origin,
    pub(crate) detail: FailureDetail,
}

impl Report {
    pub(crate) fn deliver(self) {
        let failure = TaskFailure {
            function: self.origin.function(),
            location: self.origin.location,
            executor: self.reporter.executor.clone(),
            detail: self.detail,
        };
        if self.within_handler {
            return failure.log();
        }
        Inherited::current().in_handler().within(|| contain(|| (self.reporter.handler)(failure)));
    }

    pub(super) fn deliver_in(self, span: &CallSpan) {
        let mut report = Some(self);
        span.within(&mut || report.take().into_iter().for_each(Self::deliver));
    }
}

const _: () = assert!(cfg!(offhand_loom) || size_of::<Trailer>() <= 128);
