//! Why a call has no result.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::sys::unwind::Panic;

/// Any error that can leave a task: `Box<dyn Error>` cannot, since it is not `Send`.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The reason that a [`TaskError`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TaskErrorKind {
    /// The executor was full and its policy refused the call, or a decorator did not run it.
    Rejected,
    /// A discard policy, or the program's own, dropped the call.
    Discarded,
    /// The executor was shut down before the body began.
    ShutDown,
    /// [`TaskHandle::cancel`](crate::TaskHandle::cancel) came before the body began.
    Cancelled,
    /// The body panicked, or a decorator or policy did before the body could run.
    Panicked,
    /// There is no such executor, no thread could be had, or the call was made during set-up.
    Unavailable,
    /// The call went to a broker, and may or may not have run.
    OutcomeUnknown,
}

/// Why a call has no result. An `Err` that the body returns is a result.
pub struct TaskError(Box<Details>);

struct Details {
    kind: TaskErrorKind,
    executor: Arc<str>,
    reason: Cow<'static, str>,
    /// The mutex only makes the payload `Sync`.
    panic: Option<Mutex<Panic>>,
}

impl TaskError {
    pub(crate) fn new(kind: TaskErrorKind, executor: &Arc<str>, reason: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details { kind, executor: executor.clone(), reason: reason.into(), panic: None }))
    }

    pub(crate) fn panicked(executor: &Arc<str>, culprit: &str, panic: Panic) -> Self {
        let mut error =
            Self::new(TaskErrorKind::Panicked, executor, format!("{culprit} panicked: {}", panic.message()));
        error.0.panic = Some(Mutex::new(panic));
        error
    }

    pub(crate) fn timed_out() -> Self {
        Self::new(TaskErrorKind::Cancelled, &Arc::default(), "the call was still running when time ran out")
    }

    /// The reason, for matching.
    pub fn kind(&self) -> TaskErrorKind {
        self.0.kind
    }

    pub(crate) fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Errors
    /// Gives the error back if it holds no panic.
    pub fn try_into_panic(mut self) -> Result<Box<dyn Any + Send>, Self> {
        let Some(panic) = self.0.panic.take() else { return Err(self) };
        Ok(panic.into_inner().unwrap_or_else(PoisonError::into_inner).into_payload())
    }
}

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.executor.is_empty() {
            write!(f, "executor `{}`: ", self.0.executor)?;
        }
        f.write_str(self.reason())
    }
}

impl fmt::Debug for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskError")
            .field("kind", &self.kind())
            .field("executor", &self.0.executor)
            .field("reason", &self.reason())
            .finish()
    }
}

impl std::error::Error for TaskError {}

impl From<TaskError> for std::io::Error {
    fn from(error: TaskError) -> Self {
        Self::other(error)
    }
}
