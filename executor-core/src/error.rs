//! Why a call gave no value.

use std::any::Any;
use std::borrow::Cow;
use std::convert::Infallible;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use crate::error_view::{ErasedView, ErrorView};
use crate::sys::unwind::Panic;

/// Any error that can leave a task: `Box<dyn Error>` cannot, since it is not `Send`.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// The reason that a [`TaskError`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum TaskErrorKind {
    /// The body returned `Err`. [`TaskError::returned`] gives that error.
    Failed,
    /// The call had not ended when its deadline passed.
    TimedOut,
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

/// Why a call gave no value: its body returned `Err(E)`, panicked, or never ran.
///
/// When the body returned an error, this type shows that error's text and has its sources.
///
/// `?` converts a `TaskError<E>` to [`BoxError`], `anyhow::Error` and [`io::Error`]. A body's
/// `io::Error` converts back to itself. The other two hold the `TaskError<E>`, so call
/// [`flatten`](crate::TaskHandle::flatten) on the handle if other code downcasts them to `E`.
///
/// ```
/// # use offhand_core as offhand;
/// use offhand::TaskErrorKind;
///
/// let pool = offhand::ExecutorBuilder::fixed(1).build()?;
/// let error = pool.execute(|| "eighty".parse::<u16>()).join().unwrap_err();
/// assert_eq!(error.kind(), TaskErrorKind::Failed);
/// assert_eq!(error.to_string(), "invalid digit found in string");
/// assert_eq!(error.returned().unwrap().kind(), &std::num::IntErrorKind::InvalidDigit);
/// # Ok::<(), offhand::BoxError>(())
/// ```
pub struct TaskError<E = Infallible>(Box<Details<E>>);

struct Details<E> {
    executor: Arc<str>,
    reason: Reason<E>,
}

enum Reason<E> {
    Returned(E, ErasedView),
    NotReturned(NotReturned),
}

/// Why a body did not return.
struct NotReturned {
    kind: TaskErrorKind,
    text: Cow<'static, str>,
    /// How often the body began to run.
    attempts: u32,
    /// The mutex only makes the payload `Sync`.
    panic: Option<Mutex<Panic>>,
}

impl TaskError {
    pub(crate) fn new(kind: TaskErrorKind, executor: &Arc<str>, reason: impl Into<Cow<'static, str>>) -> Self {
        Self::not_returned(executor.clone(), NotReturned { kind, text: reason.into(), attempts: 0, panic: None })
    }

    pub(crate) fn panicked(executor: &Arc<str>, culprit: &str, panic: Panic) -> Self {
        let text = format!("{culprit} panicked: {}", panic.message()).into();
        let why = NotReturned { kind: TaskErrorKind::Panicked, text, attempts: 0, panic: Some(Mutex::new(panic)) };
        Self::not_returned(executor.clone(), why)
    }

    /// Records how often the body began to run. A new error says that it never did.
    pub(crate) fn after_attempts(mut self, attempts: u32) -> Self {
        if let Reason::NotReturned(why) = &mut self.0.reason {
            why.attempts = attempts;
        }
        self
    }

    /// A copy, without the payload of a panic.
    pub(crate) fn without_payload(&self) -> Self {
        let NotReturned { kind, text, attempts, .. } = self.why();
        Self::new(*kind, &self.0.executor, text.clone()).after_attempts(*attempts)
    }

    pub(crate) fn attempts(&self) -> u32 {
        self.why().attempts
    }

    pub(crate) fn reason(&self) -> &str {
        &self.why().text
    }

    fn why(&self) -> &NotReturned {
        match &self.0.reason {
            Reason::NotReturned(why) => why,
            Reason::Returned(never, _) => match *never {},
        }
    }

    /// The same error, for a call whose body could have returned an `E`.
    #[cold]
    pub(crate) fn widen<E>(self) -> TaskError<E> {
        let Details { executor, reason } = *self.0;
        let Reason::NotReturned(why) = reason;
        TaskError::not_returned(executor, why)
    }
}

impl<E> TaskError<E> {
    /// `view` must accept an `E`.
    pub(crate) fn failed(executor: Arc<str>, error: E, view: ErasedView) -> Self {
        Self(Box::new(Details { executor, reason: Reason::Returned(error, view) }))
    }

    fn not_returned(executor: Arc<str>, why: NotReturned) -> Self {
        Self(Box::new(Details { executor, reason: Reason::NotReturned(why) }))
    }

    /// The reason, for matching.
    pub fn kind(&self) -> TaskErrorKind {
        match &self.0.reason {
            Reason::Returned(..) => TaskErrorKind::Failed,
            Reason::NotReturned(why) => why.kind,
        }
    }

    /// The name of the call's executor. It is empty for a handle from [`TaskHandle::err`](crate::TaskHandle::err).
    pub fn executor(&self) -> &str {
        &self.0.executor
    }

    /// The error that the body returned, if the kind is [`Failed`](TaskErrorKind::Failed).
    ///
    /// An error that is no serde type crosses a broker as text alone, and this gives `None` for it.
    pub fn returned(&self) -> Option<&E> {
        match &self.0.reason {
            Reason::Returned(error, _) => Some(error),
            Reason::NotReturned(_) => None,
        }
    }

    /// Takes the error that the body returned.
    ///
    /// # Errors
    /// If the body did not return, this gives the same reason as a plain `TaskError`.
    pub fn into_returned(self) -> Result<E, TaskError> {
        match self.0.reason {
            Reason::Returned(error, _) => Ok(error),
            Reason::NotReturned(why) => Err(TaskError::not_returned(self.0.executor, why)),
        }
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Errors
    /// Gives the error back if it holds no panic.
    pub fn try_into_panic(mut self) -> Result<Box<dyn Any + Send>, Self> {
        let Reason::NotReturned(why) = &mut self.0.reason else { return Err(self) };
        let Some(panic) = why.panic.take() else { return Err(self) };
        Ok(panic.into_inner().unwrap_or_else(PoisonError::into_inner).into_payload())
    }
}

impl<E: fmt::Display + 'static> fmt::Display for TaskError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.reason {
            Reason::Returned(error, view) => match view(error) {
                ErrorView::Error(_) | ErrorView::Display(_) => error.fmt(f),
                // `source` cannot reach this error's sources. With `#`, anyhow and eyre print them.
                ErrorView::Debug(_) | ErrorView::Opaque(_) => write!(f, "{error:#}"),
            },
            Reason::NotReturned(why) if self.executor().is_empty() => f.write_str(&why.text),
            Reason::NotReturned(why) => write!(f, "executor `{}`: {}", self.executor(), why.text),
        }
    }
}

impl<E: fmt::Debug> fmt::Debug for TaskError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("TaskError");
        fields.field("kind", &self.kind()).field("executor", &self.executor());
        match &self.0.reason {
            Reason::Returned(error, _) => fields.field("returned", error).finish(),
            Reason::NotReturned(why) => fields.field("reason", &why.text).finish(),
        }
    }
}

/// `E` need not implement `Error`, because `BoxError`, `anyhow::Error` and `String` do not.
impl<E: fmt::Debug + fmt::Display + 'static> Error for TaskError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0.reason {
            Reason::Returned(error, view) => view(error).as_error()?.source(),
            Reason::NotReturned(_) => None,
        }
    }
}

/// A body's own `io::Error` converts back to itself. Any other error is wrapped.
impl<E: fmt::Debug + fmt::Display + Send + Sync + 'static> From<TaskError<E>> for io::Error {
    fn from(error: TaskError<E>) -> Self {
        let kind = match error.kind() {
            TaskErrorKind::TimedOut => io::ErrorKind::TimedOut,
            _ => io::ErrorKind::Other,
        };
        match BoxError::from(error).downcast::<TaskError<Self>>() {
            Ok(error) => error.into_returned().unwrap_or_else(|error| Self::new(kind, error)),
            Err(error) => Self::new(kind, error),
        }
    }
}
