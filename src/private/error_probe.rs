//! Views a task's error through the most useful trait that it implements.
//!
//! `(&&&&&ErrorProbe(error)).view()` picks, at compile time, the impl with the most references
//! whose bounds hold.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::ops::Deref;

use offhand_core::hooks::macros::ErrorView;

pub struct ErrorProbe<'a, E>(pub &'a E);

pub trait ViewByTraits<'a> {
    fn view(&self) -> ErrorView<'a>;
}

impl<'a, E: Error + 'static> ViewByTraits<'a> for &&&&ErrorProbe<'a, E> {
    fn view(&self) -> ErrorView<'a> {
        ErrorView::Error(self.0)
    }
}

/// `BoxError`, `anyhow::Error` and `eyre::Report` do not implement `Error`, but dereference to it.
impl<'a, E: Deref<Target: DynError>> ViewByTraits<'a> for &&&ErrorProbe<'a, E> {
    fn view(&self) -> ErrorView<'a> {
        ErrorView::Error(E::deref(self.0).as_dyn_error())
    }
}

impl<'a, E: Display> ViewByTraits<'a> for &&ErrorProbe<'a, E> {
    fn view(&self) -> ErrorView<'a> {
        ErrorView::Display(self.0)
    }
}

impl<'a, E: Debug + 'static> ViewByTraits<'a> for &ErrorProbe<'a, E> {
    fn view(&self) -> ErrorView<'a> {
        ErrorView::of_debug(self.0)
    }
}

impl<'a, E: 'static> ViewByTraits<'a> for ErrorProbe<'a, E> {
    fn view(&self) -> ErrorView<'a> {
        ErrorView::of_any(self.0)
    }
}

/// The `dyn Error` types that can leave a task.
pub trait DynError: 'static {
    fn as_dyn_error(&self) -> &(dyn Error + 'static);
}

impl DynError for dyn Error + Send {
    fn as_dyn_error(&self) -> &(dyn Error + 'static) {
        self
    }
}

impl DynError for dyn Error + Send + Sync {
    fn as_dyn_error(&self) -> &(dyn Error + 'static) {
        self
    }
}
