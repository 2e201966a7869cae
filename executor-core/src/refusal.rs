//! Why a body will never run.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::{TaskError, TaskErrorKind};
use crate::sys::fork;

pub(crate) const NOT_DUE: &str = "it was shut down before the delayed call was due";

#[derive(Clone)]
pub(crate) enum Refusal {
    Full,
    Discarded,
    Cancelled,
    ShutDown,
    /// The call was queued when its executor stopped.
    Abandoned,
    /// The call is delayed for longer than a drain waits.
    NotDue,
    TooManyDelayed,
    PolicyPanicked,
    Forked,
    Unavailable(Cow<'static, str>),
}

impl Refusal {
    pub(crate) fn into_error(self, executor: &Arc<str>) -> TaskError {
        use TaskErrorKind as Kind;
        let (kind, reason) = match self {
            Self::Full => (Kind::Rejected, "the call was rejected, as the executor is full".into()),
            Self::Discarded => (Kind::Discarded, "the call was discarded, as the executor is full".into()),
            Self::Cancelled => (Kind::Cancelled, "the call was cancelled".into()),
            Self::ShutDown => (Kind::ShutDown, "the call came after shutdown had begun".into()),
            Self::Abandoned => (Kind::ShutDown, "it was shut down while the call was queued".into()),
            Self::NotDue => (Kind::ShutDown, NOT_DUE.into()),
            Self::TooManyDelayed => {
                (Kind::Rejected, "the call was rejected, as a million delayed calls wait already".into())
            }
            Self::PolicyPanicked => (Kind::Panicked, "the rejection policy panicked".into()),
            Self::Forked => (Kind::Unavailable, fork::REASON.into()),
            Self::Unavailable(reason) => (Kind::Unavailable, reason),
        };
        TaskError::new(kind, executor, reason)
    }
}
