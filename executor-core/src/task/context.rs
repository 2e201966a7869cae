//! What is captured on the caller and put back around the body.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::thread::{self, LocalKey};

use super::ambient::Ambient;
use super::stopwatch::Stopwatch;
use super::trace::Trace;
use crate::support::unwind::{Panic, catch, contain};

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

#[derive(Default)]
pub(crate) struct Context {
    stopwatch: Option<Box<Stopwatch>>,
    trace: Trace,
    ambient: Ambient,
    /// Innermost first.
    wrappers: Vec<Wrapper>,
}

impl Context {
    /// False if this thread surely has nothing to pass on. Two loads.
    #[inline]
    pub(crate) fn may_exist() -> bool {
        Trace::may_exist() || Ambient::is_set()
    }

    /// What this thread passes on, if anything.
    pub(crate) fn capture() -> Option<Self> {
        let trace = Trace::current().or_else(|| Ambient::is_set().then(Trace::default))?;
        Some(Self { trace, ambient: Ambient::current(), ..Self::default() })
    }

    /// A forwarded call has been waiting since it was first made.
    pub(crate) fn set_stopwatch(&mut self, mut stopwatch: Option<Stopwatch>) {
        if let (Some(new), Some(old)) = (&mut stopwatch, &self.stopwatch) {
            new.submitted = old.submitted;
        }
        self.stopwatch = stopwatch.map(Box::new);
    }

    pub(crate) fn decorate(&mut self, decorators: &[Decorator]) -> Result<(), Panic> {
        catch(|| self.wrappers.extend(decorators.iter().map(|capture| capture())))
    }

    pub(crate) fn is_within_handler(&self) -> bool {
        self.ambient.within_handler
    }

    /// Calls `body`, which must not unwind, at most once: a decorator may skip it, or panic.
    pub(crate) fn around(&mut self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        let mut panic = None;
        if let Some(stopwatch) = &mut self.stopwatch {
            contain(|| stopwatch.start(&self.trace));
        }
        self.ambient.clone().within(|| self.trace.within(&mut || nest(&mut self.wrappers, body, &mut panic)));
        panic.map_or(Ok(()), Err)
    }

    pub(super) fn take_trace(&mut self) -> Trace {
        std::mem::take(&mut self.trace)
    }

    /// Stops the clock, drops what the decorators captured, and ends the span.
    pub(crate) fn close(mut self) {
        self.stopwatch = None;
        // One at a time: a second panic, during the unwinding of the first, would abort.
        while let Some(wrapper) = self.wrappers.pop() {
            contain(|| drop(wrapper));
        }
        contain(|| drop(self));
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
