//! What `retry` and `key` ask of a function, with errors that say what to write.

use std::fmt::Display;

use offhand_core::hooks::macros::{ExactResultShape, Key, ResultShape};

#[diagnostic::on_unimplemented(
    message = "a task with `retry` needs a copy of `{Self}` for each attempt, and it is not `Clone`",
    label = "derive `Clone` for this, or share it as `Arc<_>`",
    note = "a type parameter or an `impl Trait` needs a `Clone` bound"
)]
pub trait RetryArgument: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> RetryArgument for T {}

#[inline(always)]
pub fn must_be_clone<T: RetryArgument>(_: &T) {}

#[diagnostic::on_unimplemented(
    message = "`retry` has nothing to retry, because this task does not return a `Result`",
    label = "return a `Result`, or remove `retry`",
    note = "a panic is never retried; an `async fn` with a `timeout` is retried when it takes too long"
)]
pub trait Fallible {}

#[diagnostic::do_not_recommend]
impl Fallible for ResultShape {}

#[diagnostic::do_not_recommend]
impl<T, E> Fallible for ExactResultShape<T, E> {}

#[inline(always)]
pub fn must_be_fallible<S: Fallible>() {}

#[diagnostic::on_unimplemented(
    message = "a `key` is compared as text, and `{Self}` does not implement `Display`",
    label = "use a field that does, or `format!(\"{{a}}/{{b}}\")` for several"
)]
pub trait KeyValue: Display {}

#[diagnostic::do_not_recommend]
impl<T: Display + ?Sized> KeyValue for T {}

#[inline]
pub fn key_of<T: KeyValue + ?Sized>(value: &T) -> Option<Key> {
    Some(Key::of(value))
}
