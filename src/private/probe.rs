//! Finds the `Err` in a task's result, whatever alias its type goes by.
//!
//! `(&&&&Probe(result)).find_err()` picks, at compile time, the impl with the most references
//! whose bounds hold.

use std::any::type_name;
use std::fmt::{Debug, Display};

use offhand_core::hooks::ErrView;

pub struct Probe<'a, R>(pub &'a R);

pub trait FindErr<'a> {
    fn find_err(&self) -> Option<ErrView<'a>>;
}

impl<'a, T, E: Debug> FindErr<'a> for &&&Probe<'a, Result<T, E>> {
    fn find_err(&self) -> Option<ErrView<'a>> {
        self.0.as_ref().err().map(|error| ErrView::Debug(error))
    }
}

impl<'a, T, E: Display> FindErr<'a> for &&Probe<'a, Result<T, E>> {
    fn find_err(&self) -> Option<ErrView<'a>> {
        self.0.as_ref().err().map(|error| ErrView::Display(error))
    }
}

impl<'a, T, E> FindErr<'a> for &Probe<'a, Result<T, E>> {
    fn find_err(&self) -> Option<ErrView<'a>> {
        self.0.is_err().then(|| ErrView::Opaque(type_name::<E>()))
    }
}

impl<'a, R> FindErr<'a> for Probe<'a, R> {
    fn find_err(&self) -> Option<ErrView<'a>> {
        None
    }
}

/// The probe of a function that returns nothing.
#[inline]
pub fn no_err((): &()) -> Option<ErrView<'_>> {
    None
}
