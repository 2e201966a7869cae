//! The executor that users hold, and how it is described.

mod builder;
mod output;
mod problem;

use std::any::type_name;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

pub use builder::{ExecutorBuilder, options_of, options_of_mut};
pub use output::TaskOutput;
pub use problem::{Problem, SetupError, nearest, problem_of, problem_of_all, problem_of_none};

use self::output::{OutputShape, view_error};
use crate::config::{Config, QueueCapacity, RateLimit, faults_in_change};
use crate::engine::{Condition, Engine, Phase, Waiter};
use crate::error_view::no_error;
use crate::handle::TaskHandle;
use crate::observe::Stats;
use crate::origin::Origin;
use crate::policy::{RejectedCall, RejectionPolicy};
use crate::shape::{ResultFuture, ValueShape, result_closure};
use crate::sys::park::Deadline;
use crate::task::{self, JoinRef, TaskRef};
use crate::{admission, current, lifecycle};

/// Runs calls: a thread pool, unless it was built as another [kind](crate::Kind).
///
/// Clones are cheap, and share one executor. Dropping the last never blocks and loses nothing:
/// the queued calls still run, and then the threads end.
#[derive(Clone)]
pub struct Executor(Arc<Owner>);

struct Owner(Arc<Engine>);

impl Drop for Owner {
    fn drop(&mut self) {
        lifecycle::advance_to(&self.0, Phase::Closed);
    }
}

impl Executor {
    pub(crate) fn new(engine: Arc<Engine>) -> Self {
        Self(Arc::new(Owner(engine)))
    }

    #[inline]
    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.0.0
    }

    /// Describes a pool; every setting has a default.
    pub fn builder() -> ExecutorBuilder {
        ExecutorBuilder::default()
    }

    /// The name that errors, logs and metrics use.
    pub fn name(&self) -> &str {
        self.engine().name()
    }

    /// Runs a closure that returns `()` or a `Result`. If you drop the handle, an `Err` or a panic is reported.
    ///
    /// Only `Debug` is known of the error's type here. So the report shows the `Display` text of an
    /// `io::Error`, a [`BoxError`](crate::BoxError) or a string, and the `Debug` text of any other error.
    #[track_caller]
    pub fn execute<F, R>(&self, body: F) -> TaskHandle<R::Value, R::Error>
    where
        F: FnOnce() -> R + Send + 'static,
        R: TaskOutput,
    {
        let body = result_closure::<OutputShape, R>(body);
        self.call(task::new_plain(origin_of::<F>(), self.engine().id(), body, view_error::<R>))
    }

    /// Runs a closure for its value, whatever the type.
    ///
    /// A `Result` is a value like any other here: the handle gives `Ok(Err(..))` for an error, and
    /// does not report it. Use [`execute`](Self::execute) for a closure that can fail.
    #[track_caller]
    #[must_use = "an `Err` in the result goes unseen unless you join or await this; use `execute` to fire and forget"]
    pub fn submit<F, R>(&self, body: F) -> TaskHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        let body = result_closure::<ValueShape, R>(body);
        self.call(task::new_plain(origin_of::<F>(), self.engine().id(), body, no_error))
    }

    /// Runs a future that gives `()` or a `Result`, as an `async fn` task runs. Failures are
    /// reported as those of [`execute`](Self::execute) are.
    ///
    /// ```
    /// # use offhand_core as offhand;
    /// let pool = offhand::ExecutorBuilder::fixed(2).build()?;
    /// let port = pool.spawn(async { "8080".parse::<u16>() });
    /// assert_eq!(port.join()?, 8080);
    /// # Ok::<(), offhand::BoxError>(())
    /// ```
    #[track_caller]
    pub fn spawn<F, R>(&self, body: F) -> TaskHandle<R::Value, R::Error>
    where
        F: Future<Output = R> + Send + 'static,
        R: TaskOutput,
    {
        let (origin, id) = (origin_of::<F>(), self.engine().id());
        crate::with_boxed_if_bulky!(body: F => {
            self.call(task::new_async(origin, id, ResultFuture::<OutputShape, _>::new(body), view_error::<R>))
        })
    }

    #[inline]
    fn call<T, E>(&self, (task, call): (TaskRef, JoinRef<Result<T, E>>)) -> TaskHandle<T, E> {
        admission::call(self.engine(), task);
        TaskHandle::new(call)
    }

    /// The gauges and counts at this moment.
    pub fn stats(&self) -> Stats {
        Stats::of(self.engine())
    }

    /// The settings in force.
    pub fn config(&self) -> Config {
        self.engine().read(|state| state.config().clone())
    }

    /// Changes both sizes in one step. Workers beyond `max` leave as soon as they are between
    /// calls, and those beyond `core` after the keep-alive.
    ///
    /// # Errors
    /// If the sizes are impossible; nothing changes then.
    pub fn resize(&self, core: usize, max: usize) -> Result<(), SetupError> {
        reconfigure(self, |config| (config.core_size, config.max_size) = (core, max))
    }

    /// Changes the queue's bound. Calls that are queued beyond a lower one still run.
    ///
    /// # Errors
    /// If it does not go with the other settings; nothing changes then.
    pub fn set_queue_capacity(&self, capacity: QueueCapacity) -> Result<(), SetupError> {
        reconfigure(self, |config| config.queue_capacity = capacity)
    }

    /// Changes the keep-alive, also for threads that are idle now.
    ///
    /// # Errors
    /// If it does not go with the other settings; nothing changes then.
    pub fn set_keep_alive(&self, keep_alive: Duration) -> Result<(), SetupError> {
        reconfigure(self, |config| config.keep_alive = keep_alive)
    }

    /// Changes the policy, also for callers that are blocked now.
    ///
    /// # Errors
    /// If it does not go with the other settings; nothing changes then.
    pub fn set_rejection_policy(&self, policy: RejectionPolicy) -> Result<(), SetupError> {
        // The caller's value is dropped here, and not under the executor's lock.
        reconfigure(self, |config| config.rejection_policy = policy.clone())
    }

    /// Changes the [rate limit](ExecutorBuilder::rate_limit), also for calls that wait now. `None` lifts it.
    ///
    /// # Errors
    /// If it does not go with the other settings; nothing changes then.
    pub fn set_rate_limit(&self, limit: Option<RateLimit>) -> Result<(), SetupError> {
        reconfigure(self, |config| config.rate_limit = limit)
    }

    /// Lets running calls finish, and begins no other. New calls fill the queue, if there is one,
    /// and then meet the rejection policy. A shutdown or the exit drain ends the pause.
    pub fn pause(&self) {
        lifecycle::set_paused(self.engine(), true);
    }

    /// Ends a pause.
    pub fn resume(&self) {
        lifecycle::set_paused(self.engine(), false);
    }

    /// Waits until there is room for a call, or the executor is shut down. It reserves nothing.
    /// A task goes on without room if every worker that could make some is waiting too.
    pub async fn ready(&self) {
        admission::ready(self.engine()).await;
    }

    /// Refuses new calls, and returns at once. Queued calls still run, unless
    /// [`wait_for_tasks_on_shutdown`](ExecutorBuilder::wait_for_tasks_on_shutdown) is off.
    pub fn shutdown(&self) {
        lifecycle::advance_to(self.engine(), lifecycle::configured_phase(self.engine(), Phase::Closed));
    }

    /// Refuses new calls, and resolves the queued ones as [`ShutDown`](crate::TaskErrorKind::ShutDown).
    ///
    /// Running calls are [aborted](TaskHandle::abort): an `async` body is dropped at its next await,
    /// and a plain one sees [`is_cancelled`](crate::is_cancelled). A call that ends in either way is
    /// reported if nobody reads its handle.
    pub fn shutdown_now(&self) {
        lifecycle::advance_to(self.engine(), Phase::Aborted);
    }

    /// Whether new calls are refused.
    pub fn is_shut_down(&self) -> bool {
        self.engine().phase() >= Phase::Closed
    }

    /// Blocks until the executor is shut down and its last call has ended, or `timeout` has
    /// passed, and says which. It does not begin a shutdown.
    #[track_caller]
    pub fn await_termination(&self, timeout: Duration) -> bool {
        current::warn_if_async("await_termination()", "offhand::shutdown_async().await");
        let mut waiter = Waiter::new(self.engine(), Condition::Terminated);
        current::wait(Deadline::after(timeout), |waker| waiter.poll(waker).is_some())
    }
}

/// Where a closure or a future of type `F` was written, and where it was handed over.
#[track_caller]
#[inline]
fn origin_of<F>() -> Origin {
    Origin { nested_item: type_name::<F>, location: Location::caller() }
}

/// Changes live settings in one step. `change` runs under the executor's lock.
///
/// # Errors
/// If the result is impossible, or differs in another setting; nothing changes then.
pub fn reconfigure(executor: &Executor, change: impl FnOnce(&mut Config)) -> Result<(), SetupError> {
    let revise = |current: &Config| {
        let mut revised = current.clone();
        change(&mut revised);
        let faults = faults_in_change(current, &revised);
        if faults.is_empty() { Ok(revised) } else { Err(faults) }
    };
    lifecycle::reconfigure(executor.engine(), revise).map_err(|faults| SetupError::of_executor(executor.name(), faults))
}

impl RejectedCall {
    /// Passes the call to `executor`, where that one's decorators and policy apply in turn. Passing
    /// it to its own executor tries again. A call that finds no room in 32 passes is rejected.
    pub fn forward(self, executor: &Executor) {
        admission::forward(self, executor.engine());
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").field("name", &self.name()).field("stats", &self.stats()).finish()
    }
}

// User code that panics cannot leave an executor in a broken state.
impl std::panic::UnwindSafe for Executor {}
impl std::panic::RefUnwindSafe for Executor {}
