//! The static facts about a call.

use std::fmt;
use std::panic::Location;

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

/// The `Err` in a body's result, as far as it can be printed.
pub enum ErrView<'a> {
    /// The error implements `Debug`.
    Debug(&'a dyn fmt::Debug),
    /// The error implements only `Display`.
    Display(&'a dyn fmt::Display),
    /// The error implements neither; this is its type's name.
    Opaque(&'static str),
}

impl fmt::Display for ErrView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Debug(error) => error.fmt(f),
            Self::Display(error) => error.fmt(f),
            Self::Opaque(type_name) => write!(f, "a value of type `{type_name}`"),
        }
    }
}

/// A zero-sized function that finds the `Err` in a result.
pub(crate) trait Inspect<R>: Fn(&R) -> Option<ErrView<'_>> + Copy + Send + Sync + 'static {}

impl<R, I: Fn(&R) -> Option<ErrView<'_>> + Copy + Send + Sync + 'static> Inspect<R> for I {}

/// The inspector of a result that cannot be seen into.
pub(crate) fn no_error<R>(_: &R) -> Option<ErrView<'_>> {
    None
}
