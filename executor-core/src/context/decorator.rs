//! The program's own code around each body.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::thread::{self, LocalKey};

use crate::sys::unwind::{Panic, catch, contain};

/// The body, as a [decorator](crate::ExecutorBuilder::task_decorator) gets it.
pub struct Task<'a>(&'a mut dyn FnMut());

impl Task<'_> {
    /// Runs the body. It returns even if the body panics, so the code after it always runs.
    pub fn run(self) {
        (self.0)();
    }
}

impl fmt::Debug for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Task")
    }
}

type Wrapper = Box<dyn FnMut(Task<'_>) + Send>;
pub(crate) type Decorator = Arc<dyn Fn() -> Wrapper + Send + Sync>;

pub(crate) fn decorator<W>(capture: impl Fn() -> W + Send + Sync + 'static) -> Decorator
where
    W: FnMut(Task<'_>) + Send + 'static,
{
    Arc::new(move || Box::new(capture()))
}

/// Captures a thread-local for a [decorator](crate::ExecutorBuilder::task_decorator): the body
/// sees the caller's value, and its thread gets its own value back afterwards.
///
/// ```
/// # use offhand_core as offhand;
/// use std::cell::RefCell;
/// thread_local!(static TENANT: RefCell<String> = RefCell::default());
///
/// let executor = offhand::Executor::builder().task_decorator(|| offhand::carry(&TENANT)).build()?;
/// TENANT.set("acme".into());
/// assert_eq!(executor.submit(|| TENANT.with_borrow(String::clone)).join()?, "acme");
/// # Ok::<(), offhand::BoxError>(())
/// ```
pub fn carry<T: Clone + Send + 'static>(local: &'static LocalKey<RefCell<T>>) -> impl FnMut(Task<'_>) + Send + 'static {
    let mut carried = local.with_borrow(T::clone);
    let caller = thread::current().id();
    move |task| {
        // A caller that makes the call inside `with_borrow`, and runs it too, has the value in place.
        if local.with(|value| value.try_borrow_mut().is_err()) && thread::current().id() == caller {
            return task.run();
        }
        local.with_borrow_mut(|value| std::mem::swap(value, &mut carried));
        task.run();
        local.with_borrow_mut(|value| std::mem::swap(value, &mut carried));
    }
}

/// A decorator for a tokio task-local: the body sees the value that its caller had. If the caller
/// had none, the body has none.
///
/// ```
/// # use offhand_core as offhand;
/// tokio::task_local!(static TENANT: String);
///
/// let executor = offhand::Executor::builder().task_decorator(|| offhand::carry_task_local(&TENANT)).build()?;
/// let handle = TENANT.sync_scope("acme".into(), || executor.submit(|| TENANT.get()));
/// assert_eq!(handle.join()?, "acme");
/// # Ok::<(), offhand::BoxError>(())
/// ```
#[cfg(feature = "tokio")]
pub fn carry_task_local<T: Clone + Send + 'static>(
    local: &'static tokio::task::LocalKey<T>,
) -> impl FnMut(Task<'_>) + Send + 'static {
    use std::task::{Context, Poll, Waker};

    let mut carried = local.try_with(T::clone).ok();
    move |task| {
        let mut task = Some(task);
        if let Some(value) = carried.take() {
            // Unlike `sync_scope`, this gives the value back, for the next poll of a lightweight body.
            let run = std::future::poll_fn(|_| Poll::Ready(task.take().map(Task::run)));
            let mut scope = std::pin::pin!(local.scope(value, run));
            let _ = scope.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            carried = scope.take_value();
        }
        task.into_iter().for_each(Task::run);
    }
}

/// What the decorators captured for one call, innermost first.
#[derive(Default)]
pub(super) struct Wrappers(Vec<Wrapper>);

impl Wrappers {
    pub(super) fn capture(&mut self, decorators: &[Decorator]) -> Result<(), Panic> {
        catch(|| self.0.extend(decorators.iter().map(|capture| capture())))
    }

    /// Calls `body` at most once: a decorator may skip it, or panic.
    pub(super) fn around(&mut self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        let mut panic = None;
        nest(&mut self.0, body, &mut panic);
        panic.map_or(Ok(()), Err)
    }
}

impl Drop for Wrappers {
    fn drop(&mut self) {
        // They drop one at a time, because a second panic during the unwinding of the first would abort.
        while let Some(wrapper) = self.0.pop() {
            contain(|| drop(wrapper));
        }
    }
}

/// Each level catches its own panic, so that the levels outside it still clean up.
fn nest(wrappers: &mut [Wrapper], body: &mut dyn FnMut(), first_panic: &mut Option<Panic>) {
    let Some((outermost, inner)) = wrappers.split_last_mut() else {
        return body();
    };
    if let Err(panic) = catch(|| outermost(Task(&mut || nest(inner, body, first_panic)))) {
        first_panic.get_or_insert(panic);
    }
}
