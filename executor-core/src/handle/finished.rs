//! Handles whose outcome is given, and that belong to no executor.

use std::any::type_name;
use std::panic::Location;

use super::TaskHandle;
use crate::error_view::ErrorView;
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::task::{self, CurrentCall};

impl<T: Send + 'static, E: Send + 'static> TaskHandle<T, E> {
    /// A finished handle that gives `value`, for a mock of a task.
    ///
    /// ```
    /// # use offhand_core::TaskHandle;
    /// let handle: TaskHandle<u16> = TaskHandle::ok(250);
    /// assert_eq!(handle.join().unwrap(), 250);
    /// ```
    #[track_caller]
    pub fn ok(value: T) -> Self {
        Self::finished(Ok(value))
    }

    /// A finished handle whose body returned `Err(error)`, for a mock of a task.
    ///
    /// No executor ran the call, so the error is not reported if the handle is dropped.
    ///
    /// ```
    /// # use offhand_core::TaskHandle;
    /// let handle: TaskHandle<u16, &str> = TaskHandle::err("mailbox full");
    /// assert_eq!(handle.join().unwrap_err().returned(), Some(&"mailbox full"));
    /// ```
    #[track_caller]
    pub fn err(error: E) -> Self {
        Self::finished(Err(error))
    }

    #[track_caller]
    fn finished(result: Result<T, E>) -> Self {
        let origin = Origin { nested_item: type_name::<Self>, location: Location::caller() };
        let (task, call) = task::new_plain(origin, ExecutorId(0), move || result, view_error::<E>);
        let mut claim = task.claim().expect("nobody else has seen the cell");
        claim
            .step(std::task::Waker::noop(), &CurrentCall::default())
            .unwrap_or_else(|_| unreachable!("the body only moves the result"));
        claim.publish();
        Self::new(call)
    }
}

fn view_error<E: 'static>(error: &E) -> ErrorView<'_> {
    ErrorView::of_any(error)
}
