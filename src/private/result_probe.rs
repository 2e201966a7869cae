//! Tells a `Result` from a plain value at compile time, whatever alias its type goes by.
//!
//! Both probes rely on one rule: an inherent item, if its impl applies, hides a trait's item of the same name.

use std::marker::PhantomData;

use offhand_core::TaskHandle;
use offhand_core::hooks::macros::{ResultShape, ReturnShape};

/// The handle of a task that returns `R`: `TaskHandle<T, E>` for a `Result<T, E>`, and else `TaskHandle<R>`.
pub type TaskHandleOf<R, S = ResultShape> = TaskHandle<<S as ReturnShape<R>>::Value, <S as ReturnShape<R>>::Error>;

/// `ResultProbe::<R>::IS_RESULT` says whether `R` is a `Result`.
pub struct ResultProbe<R>(PhantomData<R>);

impl<T, E> ResultProbe<Result<T, E>> {
    pub const IS_RESULT: bool = true;
}

pub trait NotAResult {
    const IS_RESULT: bool = false;
}

impl<R> NotAResult for ResultProbe<R> {}

/// `ValueCheck(handle).must_not_be_result()` is `handle`, or a compile error if its value is a `Result`.
pub struct ValueCheck<R>(pub TaskHandle<R>);

#[diagnostic::on_unimplemented(
    message = "this task returns a `Result`, but `#[async_task]` cannot see that from how the type is written",
    label = "write this as `Result<{T}, {E}>`",
    note = "an alias is not looked up if it mentions a type parameter, `Self` or `impl Trait`"
)]
pub trait WrittenAsResult<T, E> {}

impl<T, E> ValueCheck<Result<T, E>> {
    pub fn must_not_be_result(self) -> TaskHandle<Result<T, E>>
    where
        Result<T, E>: WrittenAsResult<T, E>,
    {
        unreachable!("the bound never holds")
    }
}

pub trait PassValue<R> {
    fn must_not_be_result(self) -> TaskHandle<R>;
}

impl<R> PassValue<R> for ValueCheck<R> {
    #[inline(always)]
    fn must_not_be_result(self) -> TaskHandle<R> {
        self.0
    }
}
