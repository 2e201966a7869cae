//! From a borrowed argument to a value that the task owns, and back.

use std::ffi::{CStr, OsStr};
use std::ops::Deref;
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

/// [`SharedHandle`], with the advice that fits `&self`. A receiver's type is usually the user's own.
#[diagnostic::on_unimplemented(
    message = "a task cannot keep `&{Self}`, because the borrow may end before it runs",
    label = "write `self: &Arc<Self>`, or take `self` by value",
    note = "if all clones of this type share one state, add `impl offhand::SharedHandle for {Self} {{}}`"
)]
pub trait SharedReceiver: Sized {
    fn share(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: SharedHandle> SharedReceiver for T {
    fn share(&self) -> Self {
        self.clone()
    }
}

pub fn share_receiver<T: SharedReceiver>(receiver: &T) -> T {
    receiver.share()
}

/// Hides the type again, so that the body's `.into()` has one meaning, as it had before.
pub fn as_impl_into<U>(converted: U) -> impl Into<U> {
    converted
}

/// As [`as_impl_into`], for `.as_ref()`.
pub fn as_impl_as_ref<U: ?Sized, C: Deref<Target = U> + AsRef<U>>(copy: C) -> impl AsRef<U> {
    copy
}
