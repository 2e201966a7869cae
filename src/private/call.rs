//! Core's entry points, with a bound on the result that explains itself.

use offhand_core::TaskHandle;
use offhand_core::hooks::macros::{CallSite, ReturnShape, ViewError, call, call_async};

#[diagnostic::on_unimplemented(
    message = "a task cannot return `{Self}`, which is not `Send`",
    label = "this goes from the worker's thread to the caller's",
    note = "write `offhand::BoxError` for `Box<dyn Error>`, `Arc` for `Rc`, and `dyn Trait + Send` for `dyn Trait`",
    note = "a type parameter of the impl block, or an associated type, needs a `Send + 'static` bound"
)]
pub trait TaskResult: Send {}

#[diagnostic::do_not_recommend]
impl<R: Send> TaskResult for R {}

#[inline(always)]
pub fn hand_over<S, R, F, V>(site: impl CallSite, body: F, view: V) -> TaskHandle<S::Value, S::Error>
where
    S: ReturnShape<R, Value: TaskResult + 'static, Error: TaskResult + 'static>,
    R: 'static,
    F: FnOnce() -> R + Send + 'static,
    V: ViewError<S::Error>,
{
    call::<S, R, F, V>(site, body, view)
}

#[inline(always)]
pub fn hand_over_async<S, R, F, V>(site: impl CallSite, body: F, view: V) -> TaskHandle<S::Value, S::Error>
where
    S: ReturnShape<R, Value: TaskResult + 'static, Error: TaskResult + 'static>,
    F: Future<Output = R> + Send + 'static,
    V: ViewError<S::Error>,
{
    offhand_core::with_boxed_if_bulky!(body: F => call_async::<S, R, _, V>(site, body, view))
}

/// Gives a refused function's stub its type.
pub fn refused<S: ReturnShape<R>, R>(_body: impl FnOnce() -> R) -> TaskHandle<S::Value, S::Error> {
    unreachable!("emitted only beside a compile error")
}

/// [`refused`], for an `async fn`.
pub fn refused_async<S: ReturnShape<R>, R>(_body: impl Future<Output = R>) -> TaskHandle<S::Value, S::Error> {
    unreachable!("emitted only beside a compile error")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::__private::small_copy::SmallCopy;
    use crate::async_task;

    /// Stands in for this crate, and answers a call with the size of what it was handed.
    mod measuring {
        pub type TaskHandle<T, E = std::convert::Infallible> = (usize, Option<Result<T, E>>);

        pub mod __private {
            pub use crate::__private::*;

            pub fn hand_over<S, R, F, V>(_: &Site, _: F, _: V) -> super::TaskHandle<S::Value, S::Error>
            where
                S: ReturnShape<R>,
                F: FnOnce() -> R,
                V: ViewError<S::Error>,
            {
                (size_of::<F>() + size_of::<V>(), None)
            }
        }
    }

    struct Service(usize);

    impl Service {
        #[async_task(crate = measuring)]
        fn borrowed(self: &Arc<Self>, text: &str) -> Result<usize, String> {
            Ok(self.0 + text.len())
        }
    }

    #[async_task(crate = measuring)]
    fn owned(first: u64, (second, third): (u64, u64)) -> u64 {
        first + second + third
    }

    #[test]
    fn a_task_captures_its_arguments_and_nothing_else() {
        assert_eq!(owned(1, (2, 3)).0, 24);
        assert_eq!(Arc::new(Service(1)).borrowed("text").0, size_of::<(Arc<Service>, SmallCopy<str>)>());
    }
}
