//! The static facts about a call.

use std::any::Any;
use std::fmt;
use std::panic::Location;

use crate::error_view::{ErrorView, ViewError};

/// Unique among the executors that are alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ExecutorId(pub(crate) u32);

/// Where a call's body was written.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    /// Gives the type name of the function itself, or of a closure or a macro's marker item in it.
    pub(crate) nested_item: fn() -> &'static str,
    pub(crate) location: &'static Location<'static>,
}

impl Origin {
    pub(crate) fn function(self) -> &'static str {
        let item = (self.nested_item)();
        let within = ["::__path", "::_"].iter().find_map(|marker| item.strip_suffix(marker));
        within.unwrap_or(item).trim_end_matches("::{{closure}}")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({}:{})", self.function(), self.location.file(), self.location.line())
    }
}

/// Whether a body is a closure or a future.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyKind {
    /// A plain function or closure.
    Plain,
    /// An `async fn`.
    Async,
}

/// A zero-sized value that finds and views the `Err` in a cell's output, which is always a `Result`.
pub(crate) trait Inspect<R>: Copy + Send + Sync + 'static {
    fn is_err(output: &R) -> bool;
    fn into_error(output: R) -> Option<Box<dyn Any + Send>>;
    /// # Panics
    /// If `error` is not of the output's error type.
    fn view(self, error: &dyn Any) -> ErrorView<'_>;
}

impl<T, E: Send + 'static, V: ViewError<E>> Inspect<Result<T, E>> for V {
    #[inline(always)]
    fn is_err(output: &Result<T, E>) -> bool {
        output.is_err()
    }

    fn into_error(output: Result<T, E>) -> Option<Box<dyn Any + Send>> {
        match output {
            Ok(_) => None,
            Err(error) => Some(Box::new(error)),
        }
    }

    fn view(self, error: &dyn Any) -> ErrorView<'_> {
        self(error.downcast_ref().expect("a cell views only its own error"))
    }
}
