//! Reads the text and the sources of a body's error, whose type may implement any traits or none.

use std::any::{Any, type_name};
use std::convert::Infallible;
use std::error::Error;
use std::fmt::{self, Debug, Display};

/// Ends the walk along an error's sources, which a faulty `source` could make endless.
const MAX_SOURCES: usize = 32;

/// In anyhow's `Debug` text, the backtrace follows this heading.
const BACKTRACE_HEADING: &str = "\n\nStack backtrace:";

/// A body's error, seen through the most useful trait that it is known to implement.
pub enum ErrorView<'a> {
    /// The error implements `Error`, or dereferences to one.
    Error(&'a (dyn Error + 'static)),
    /// The error has a text, but no sources.
    Display(&'a dyn Display),
    /// The error is only known to implement `Debug`.
    Debug(&'a dyn Debug),
    /// The error cannot be printed. This is its type's name.
    Opaque(&'static str),
}

/// A function that makes the [`ErrorView`] of an `E`. It must be zero-sized, as a cell does not store it.
pub trait ViewError<E>: Fn(&E) -> ErrorView<'_> + Copy + Send + Sync + 'static {}

impl<E, V: Fn(&E) -> ErrorView<'_> + Copy + Send + Sync + 'static> ViewError<E> for V {}

/// A [`ViewError`] that accepts only its own error type.
pub(crate) type ErasedView = fn(&dyn Any) -> ErrorView<'_>;

/// The [`ViewError`] of a body that cannot return an error.
pub fn no_error(error: &Infallible) -> ErrorView<'_> {
    match *error {}
}

impl<'a> ErrorView<'a> {
    /// Views an error in generic code that knows only `Debug`.
    pub fn of_debug<E: Debug + 'static>(error: &'a E) -> Self {
        Self::of_standard_type(error).unwrap_or(Self::Debug(error))
    }

    /// Views an error in generic code that knows none of its traits.
    pub fn of_any<E: 'static>(error: &'a E) -> Self {
        Self::of_standard_type(error).unwrap_or(Self::Opaque(type_name::<E>()))
    }

    /// Generic code cannot ask whether a type implements a trait, but it can compare types.
    fn of_standard_type(error: &'a dyn Any) -> Option<Self> {
        (error.downcast_ref::<Box<dyn Error + Send + Sync>>().map(|error| Self::Error(&**error)))
            .or_else(|| Some(Self::Error(error.downcast_ref::<std::io::Error>()?)))
            .or_else(|| Some(Self::Display(error.downcast_ref::<String>()?)))
            .or_else(|| Some(Self::Display(error.downcast_ref::<&str>()?)))
    }

    pub(crate) fn as_error(&self) -> Option<&'a (dyn Error + 'static)> {
        match *self {
            Self::Error(error) => Some(error),
            Self::Display(_) | Self::Debug(_) | Self::Opaque(_) => None,
        }
    }
}

/// Writes the error's text, followed by those of its sources.
impl Display for ErrorView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(error) => f.write_str(&text_with_sources(*error)),
            Self::Display(error) => write!(f, "{error}"),
            Self::Debug(error) => {
                let text = format!("{error:?}");
                f.write_str(text.split_once(BACKTRACE_HEADING).map_or(&text, |(message, _)| message))
            }
            Self::Opaque(type_name) => write!(f, "a value of type `{type_name}`"),
        }
    }
}

fn text_with_sources(error: &dyn Error) -> String {
    let mut text = error.to_string();
    let mut previous = text.clone();
    for source in std::iter::successors(error.source(), |&source| source.source()).take(MAX_SOURCES) {
        let next = source.to_string();
        // Many errors already end their own text with their source's.
        if !previous.ends_with(&next) {
            text = format!("{text}: {next}");
        }
        previous = next;
    }
    text
}
