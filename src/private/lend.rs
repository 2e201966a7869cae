//! From a borrowed argument to a value that the task owns, and back.

use std::ffi::{CStr, OsStr};
use std::path::Path;

use crate::SharedHandle;

/// Plain data behind a reference. Its copy is a `Box`, which is no larger than that reference.
#[diagnostic::on_unimplemented(
    message = "a task cannot copy `&{Self}` at the call",
    label = "only text, paths and slices of `Clone` elements are copied",
    note = "take an owned value, such as a `Vec`, or share it as `&Arc<_>`"
)]
pub trait Copied {
    fn copied(&self) -> Box<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Copied for [T] {
    fn copied(&self) -> Box<Self> {
        self.into()
    }
}

macro_rules! copied {
    ($($text:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Copied for $text {
            #[inline]
            fn copied(&self) -> Box<Self> {
                self.into()
            }
        }
    )*};
}

copied!(str, Path, OsStr, CStr);

pub fn copy<T: Copied + ?Sized>(borrowed: &T) -> Box<T> {
    borrowed.copied()
}

pub fn share<T: SharedHandle>(handle: &T) -> T {
    handle.clone()
}

/// Hides the type again, so that the body's `.into()` has one meaning, as it had before.
pub fn as_impl_into<U>(converted: U) -> impl Into<U> {
    converted
}

/// As [`as_impl_into`], for `.as_ref()`.
pub fn as_impl_as_ref<U: ?Sized>(copy: Box<U>) -> impl AsRef<U> {
    copy
}
