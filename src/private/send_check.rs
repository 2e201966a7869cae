//! Makes an argument that is not `Send` one error, on that argument.
//!
//! `SendCheck::of(&value).must_be_send(value).0` is `value` if that is `Send`. Otherwise method
//! look-up goes on through `Deref` to a method whose bound fails. The return type of that one
//! cannot be inferred, which keeps the compiler from reporting the task's closure as well.

use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;

pub struct SendCheck<T>(RcCheck<T>);

pub struct RcCheck<T>(NotSend<T>);

pub struct NotSend<T>(PhantomData<T>);

impl<T> SendCheck<T> {
    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self(RcCheck(NotSend(PhantomData)))
    }
}

impl<T: Send> SendCheck<T> {
    #[inline(always)]
    pub fn must_be_send(&self, argument: T) -> (T,) {
        (argument,)
    }
}

#[diagnostic::on_unimplemented(
    message = "a task cannot take `{Self}`, which must stay on its thread",
    label = "write `Arc` in place of `Rc`"
)]
pub trait LeavesItsThread {}

impl<T: ?Sized> RcCheck<Rc<T>> {
    pub fn must_be_send<A: LeavesItsThread, Unknown>(&self, _: A) -> Unknown {
        unreachable!("the bound never holds")
    }
}

impl<T> NotSend<T> {
    /// The compiler's own message is kept, because it names the field that is at fault.
    pub fn must_be_send<A: Send, Unknown>(&self, _: A) -> Unknown {
        unreachable!("chosen only where the bound does not hold")
    }
}

impl<T> Deref for SendCheck<T> {
    type Target = RcCheck<T>;

    fn deref(&self) -> &RcCheck<T> {
        &self.0
    }
}

impl<T> Deref for RcCheck<T> {
    type Target = NotSend<T>;

    fn deref(&self) -> &NotSend<T> {
        &self.0
    }
}
