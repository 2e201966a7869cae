//! A failure that nobody read from its handle, as the handler receives it.

use std::any::Any;
use std::fmt;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use crate::error::TaskError;
use crate::error_view::{ErrorView, ViewError};
use crate::sys::unwind::{catch, contain};
use crate::sys::{lock, log};

/// What went wrong in a [`TaskFailure`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Cause {
    /// The body returned `Err`. This is the error's `Display` text, followed by those of its sources.
    /// An error without `Display` gives its `Debug` text, and one without either gives its type's name.
    /// [`TaskFailure::downcast_ref`] gives the error itself.
    Returned(String),
    /// The body panicked or never ran.
    Task(TaskError),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returned(error) => write!(f, "it returned an error: {error}"),
            Self::Task(error) => f.write_str(error.reason()),
        }
    }
}

/// A failure that nobody read from its handle. It never holds the call's arguments.
#[derive(Debug)]
pub struct TaskFailure {
    pub(crate) function: &'static str,
    pub(crate) location: &'static Location<'static>,
    pub(crate) executor: Arc<str>,
    pub(crate) detail: FailureDetail,
}

impl TaskFailure {
    /// The path of the annotated function, or of the function that wrote the closure.
    pub fn function(&self) -> &str {
        self.function
    }

    /// The executor's name.
    pub fn executor(&self) -> &str {
        &self.executor
    }

    /// The file and line of the annotated function, or of the call to `execute`, `submit` or `spawn`.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.detail.cause
    }

    /// The error that the body returned, if its type is `E`.
    ///
    /// `E` is the type in the task's signature. For a task that returns `anyhow::Result`, ask for
    /// `anyhow::Error`, and downcast that in turn. If the call's handle is still held when the process
    /// ends, the error stays with that handle, and this gives `None`.
    pub fn downcast_ref<E: Any + Send + Sync>(&self) -> Option<&E> {
        self.detail.returned.as_ref()?.downcast_ref()
    }

    /// How often the body began to run: 1 if it returned an error or panicked, and 0 if it never ran.
    /// On the worker of a remote call, earlier deliveries count too.
    pub fn attempts(&self) -> u32 {
        self.detail.attempts
    }

    /// The default handler: logs through `tracing` if a subscriber takes the event, else to stderr.
    /// Once the process is ending, it writes to both.
    pub fn log(&self) {
        log::emit(self, |_message| {
            #[cfg(feature = "tracing")]
            tracing::error!(target: "offhand", function = self.function(), executor = self.executor(), "{_message}");
        });
    }
}

impl fmt::Display for TaskFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, location, executor, detail } = self;
        write!(f, "`{function}` ({}:{}) failed on executor `{executor}`: ", location.file(), location.line())?;
        // An error may quote its input, whose line breaks must not forge log lines.
        detail.cause.to_string().chars().try_for_each(|c| match c {
            c if c.is_control() => write!(f, "{}", c.escape_default()),
            c => write!(f, "{c}"),
        })
    }
}

/// The part of a [`TaskFailure`] that says what happened, and not where.
#[derive(Debug)]
pub struct FailureDetail {
    cause: Cause,
    returned: Option<Box<ReturnedError>>,
    attempts: u32,
}

impl FailureDetail {
    /// Describes the error that a body returned.
    pub fn of_returned<E: Send + 'static>(error: E, view: impl ViewError<E>) -> Self {
        Self::of_erased(Box::new(error), |error| view(error.downcast_ref().expect("the error was just boxed")))
    }

    /// As `of_returned`, for an error whose type is not known here.
    pub(crate) fn of_erased(error: Box<dyn Any + Send>, view: impl FnOnce(&dyn Any) -> ErrorView<'_>) -> Self {
        let described = Self::describing(&*error, view);
        let returned = ReturnedError { unchecked: Mutex::new(Some(error)), shared: OnceLock::new() };
        Self { returned: Some(Box::new(returned)), ..described }
    }

    /// Takes only the text of an error that somebody else keeps. Printing is user code, and may panic.
    pub(crate) fn describing(error: &dyn Any, view: impl FnOnce(&dyn Any) -> ErrorView<'_>) -> Self {
        let text = catch(|| view(error).to_string()).unwrap_or_else(|_| "one that panics when printed".into());
        Self { cause: Cause::Returned(text), returned: None, attempts: 1 }
    }

    /// Also counts the attempts that came before the one that failed.
    #[must_use]
    pub fn with_earlier_attempts(self, earlier: u32) -> Self {
        Self { attempts: self.attempts.saturating_add(earlier), ..self }
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }
}

impl From<TaskError> for FailureDetail {
    fn from(error: TaskError) -> Self {
        Self { attempts: error.attempts(), cause: Cause::Task(error), returned: None }
    }
}

/// A body's error, which need not be `Sync` although a [`TaskFailure`] is.
///
/// The error stays behind the mutex until a caller names its type, and so proves that it is `Sync`.
#[derive(Debug)]
struct ReturnedError {
    unchecked: Mutex<Option<Box<dyn Any + Send>>>,
    shared: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl ReturnedError {
    fn downcast_ref<E: Any + Send + Sync>(&self) -> Option<&E> {
        let mut unchecked = lock(&self.unchecked);
        match unchecked.take().map(|error| error.downcast::<E>()) {
            Some(Ok(error)) => _ = self.shared.get_or_init(|| error),
            Some(Err(other)) => *unchecked = Some(other),
            None => {}
        }
        self.shared.get()?.downcast_ref()
    }
}

impl Drop for ReturnedError {
    fn drop(&mut self) {
        // The error's destructor is user code, and this may be a worker's thread.
        let error = (lock(&self.unchecked).take(), self.shared.take());
        contain(|| drop(error));
    }
}

// The error is only ever lent as `&E`, and a panic cannot leave the two fields half changed.
impl std::panic::UnwindSafe for ReturnedError {}
impl std::panic::RefUnwindSafe for ReturnedError {}

pub(crate) type Handler = Arc<dyn Fn(TaskFailure) + Send + Sync>;

/// The parts of an executor that a report needs. They are shared, since a handle may outlive its executor.
pub(crate) struct Reporter {
    pub(crate) executor: Arc<str>,
    pub(crate) handler: Handler,
}
