//! What the cell needs to know of a body's type.

use std::fmt;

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
