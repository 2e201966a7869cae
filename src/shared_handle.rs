//! The marker that lets a task take `&self` or another reference.

use std::sync::mpsc::{Sender, SyncSender};
use std::sync::{Arc, Weak};

/// A type whose clones all share one state, as those of an [`Arc`] do.
///
/// A task outlives its call, so it cannot keep a borrow. For `&self` or another `&T` it takes a
/// clone, but only of a `SharedHandle`. `Clone` alone is not enough: the task would write to a
/// copy, and the caller would never see it.
///
/// You cannot implement this trait for another crate's type, such as sqlx's `PgPool`. Take such a
/// handle by value, and clone it at the call.
///
/// ```
/// use std::sync::{Arc, Mutex};
///
/// use offhand::{SharedHandle, async_task};
///
/// #[derive(Clone, Default)]
/// struct Journal(Arc<Mutex<Vec<String>>>);
///
/// impl SharedHandle for Journal {}
///
/// impl Journal {
///     #[async_task]
///     fn record(&self, line: &str) {
///         self.0.lock().unwrap().push(line.to_owned());
///     }
/// }
///
/// let journal = Journal::default();
/// journal.record("started").join()?;
/// assert_eq!(*journal.0.lock().unwrap(), ["started"]);
/// # Ok::<(), offhand::TaskError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a task cannot keep `&{Self}`, because the borrow may end before it runs",
    label = "take `{Self}` by value",
    note = "a connection pool or a client is cheap to clone, so pass a clone; share a large value as `&Arc<{Self}>`",
    note = "only a type of your own crate can be made a `SharedHandle`, and only if all its clones share one state"
)]
pub trait SharedHandle: Clone {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> SharedHandle for Arc<T> {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> SharedHandle for Weak<T> {}
#[diagnostic::do_not_recommend]
impl<T> SharedHandle for Sender<T> {}
#[diagnostic::do_not_recommend]
impl<T> SharedHandle for SyncSender<T> {}
#[diagnostic::do_not_recommend]
impl SharedHandle for offhand_core::Executor {}
