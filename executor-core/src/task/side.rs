//! The parts that most calls never need, allocated beside the cell on demand.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use once_cell::race::OnceBox;

use crate::context::{CallSpan, Context, Inherited};
use crate::error::TaskError;
use crate::failure::{FailureDetail, Reporter, TaskFailure};
use crate::origin::Origin;
use crate::sys::unwind::contain;

/// Tells apart the tasks that may wait for a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PlaceId(pub(crate) u64);

/// Whether a call's executor is in this process and, if not, whether its broker has the call.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Custody {
    #[default]
    Local,
    Unconfirmed,
    Confirmed,
}

/// In a traced program every call has a context, so that comes first, in a small block of its own.
#[derive(Default)]
pub(super) struct Extras {
    pub(super) context: Mutex<Option<Context>>,
    pub(super) side: OnceBox<Mutex<Side>>,
}

#[derive(Default)]
pub(crate) struct Side {
    pub(crate) custody: Custody,
    pub(crate) within_handler: bool,
    pub(super) refused: bool,
    /// Why there is no output.
    pub(crate) error: Option<TaskError>,
    /// Set if the outcome is a failure that must not go unseen.
    pub(crate) reporter: Option<Arc<Reporter>>,
    /// The span in which that failure is reported.
    pub(super) trace: CallSpan,
    /// Whoever last polled the handle.
    pub(crate) awaiter: Option<Waker>,
    /// Threads in `wait_timeout`, which any number may call at once.
    pub(crate) watchers: Vec<Waker>,
    pub(crate) wanted_by: Option<PlaceId>,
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
}

const _: () = assert!(size_of::<Extras>() <= 128);
