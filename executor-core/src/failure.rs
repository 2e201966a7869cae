//! A failure that nobody read, and its way to the handler.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::error::TaskError;
use crate::sys::log;

/// What went wrong in a [`TaskFailure`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Cause {
    /// The body returned `Err`: the error's `Debug` text, else its `Display` text, else its type.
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
    pub(crate) cause: Cause,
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

    /// Where the annotated function stands, or where `execute` or `submit` was called.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.cause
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
        let Self { function, location, executor, cause } = self;
        write!(f, "`{function}` ({}:{}) failed on executor `{executor}`: ", location.file(), location.line())?;
        // An error may quote its input, whose line breaks must not forge log lines.
        cause.to_string().chars().try_for_each(|c| match c {
            c if c.is_control() => write!(f, "{}", c.escape_default()),
            c => write!(f, "{c}"),
        })
    }
}

pub(crate) type Handler = Arc<dyn Fn(TaskFailure) + Send + Sync>;

/// All of an executor that a failure needs, since a handle may outlive the executor.
pub(crate) struct Reporter {
    pub(crate) executor: Arc<str>,
    pub(crate) handler: Handler,
}
