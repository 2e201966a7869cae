//! Describing an executor.

use std::fmt;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::Executor;
use crate::backend::{self, Adapter, BackendSpec, Job, ThreadBody, ThreadFactory};
use crate::config::{Config, Kind, Options, QueueCapacity, RateLimit};
use crate::context::{Decorator, Task};
use crate::engine::{Engine, EngineSpec};
use crate::failure::{Handler, Reporter};
use crate::ids::ScopeId;
use crate::policy::RejectionPolicy;
use crate::{observe, process};

/// An executor's description. The order of the settings does not matter: they are checked
/// together, when it is built.
///
/// ```
/// # use offhand_core::{Executor, RejectionPolicy};
/// let images = Executor::builder()
///     .core_size(2)
///     .max_size(8)
///     .queue_capacity(100)
///     .rejection_policy(RejectionPolicy::Abort)
///     .build()?;
/// assert_eq!(images.submit(|| 6 * 7).join()?, 42);
/// # Ok::<(), offhand_core::BoxError>(())
/// ```
#[derive(Clone, Default)]
#[must_use = "a builder only describes an executor"]
pub struct ExecutorBuilder {
    pub(crate) options: Options,
    pub(crate) name: Option<String>,
    thread_factory: Option<ThreadFactory>,
    decorators: Vec<Decorator>,
    adapter: Option<Adapter>,
}

impl ExecutorBuilder {
    fn with(mut self, set: impl FnOnce(&mut Options)) -> Self {
        set(&mut self.options);
        self
    }

    fn of_kind(kind: Kind) -> Self {
        Self::default().with(|options| options.kind = Some(kind))
    }

    /// A pool of exactly `threads` threads, with the default queue.
    pub fn fixed(threads: usize) -> Self {
        Self::default().core_size(threads).max_size(threads)
    }

    /// A new thread for each call. [`max_size`](Self::max_size) limits how many run at once; there
    /// is no queue unless you give it a capacity.
    pub fn thread_per_task() -> Self {
        Self::of_kind(Kind::ThreadPerTask)
    }

    /// Runs each body on its caller, before the call returns.
    pub fn inline() -> Self {
        Self::of_kind(Kind::Inline)
    }

    /// Hands each call to a foreign executor. [`max_size`](Self::max_size) limits how many are
    /// there at once, by default to 65,536.
    ///
    /// ```
    /// # use offhand_core::ExecutorBuilder;
    /// let foreign = ExecutorBuilder::adapter(|job| drop(std::thread::spawn(|| job.run())));
    /// assert_eq!(foreign.build()?.submit(|| 1 + 1).join()?, 2);
    /// # Ok::<(), offhand_core::BoxError>(())
    /// ```
    pub fn adapter(hand_over: impl Fn(Job) + Send + Sync + 'static) -> Self {
        Self { adapter: Some(Arc::new(hand_over)), ..Self::of_kind(Kind::Adapter) }
    }

    /// Runs many `async fn` calls on few threads: [`core_size`](Self::core_size) of them, by
    /// default one a core. [`max_size`](Self::max_size) limits the calls in progress, by default
    /// to a million.
    ///
    /// A plain function on it is a start-up error, and a closure gets a thread of its own.
    pub fn lightweight() -> Self {
        Self::of_kind(Kind::Lightweight)
    }

    /// The name, in errors, logs and metrics, of an executor from [`build`](Self::build). A
    /// registered executor has the name that it is registered under.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The threads that stay when idle. Default: the number of cores but at least 8, or
    /// `max_size` if only that is set and is lower.
    pub fn core_size(self, threads: usize) -> Self {
        self.with(|options| options.core_size = Some(threads))
    }

    /// The most calls that run at once. Default, for a pool: the core size.
    pub fn max_size(self, threads: usize) -> Self {
        self.with(|options| options.max_size = Some(threads))
    }

    /// The most calls that wait; 0 means direct hand-off. Default, for a pool: 65,536.
    ///
    /// With this set, a pool grows past its core size only when the queue is full, as Spring's
    /// does. See [`grow_first`](Self::grow_first).
    pub fn queue_capacity(self, calls: usize) -> Self {
        self.with(|options| options.queue_capacity = Some(QueueCapacity::Bounded(calls)))
    }

    /// Lets any number of calls wait, and so takes the bound off memory.
    pub fn unbounded_queue(self) -> Self {
        self.with(|options| options.queue_capacity = Some(QueueCapacity::Unbounded))
    }

    /// Whether a busy pool grows to `max_size` before it queues. Default: yes, unless
    /// [`queue_capacity`](Self::queue_capacity) is set.
    pub fn grow_first(self, grow_first: bool) -> Self {
        self.with(|options| options.grow_first = Some(grow_first))
    }

    /// How long a thread beyond the core size idles before it leaves. Default: 60 s.
    pub fn keep_alive(self, keep_alive: Duration) -> Self {
        self.with(|options| options.keep_alive = Some(keep_alive))
    }

    /// Whether core threads leave after the keep-alive too. Default: no.
    pub fn allow_core_thread_timeout(self, allow: bool) -> Self {
        self.with(|options| options.allow_core_thread_timeout = Some(allow))
    }

    /// Whether the core threads start at once. Default: no, each starts with a call.
    pub fn prestart(self, prestart: bool) -> Self {
        self.with(|options| options.prestart = Some(prestart))
    }

    /// What happens to a call when the executor is full. Default: [`RejectionPolicy::Block`].
    pub fn rejection_policy(self, policy: RejectionPolicy) -> Self {
        self.with(|options| options.rejection_policy = Some(policy))
    }

    /// Threads are named this and a number from 1. Default: the executor's name and a dash, or
    /// `task-` on the default executor.
    pub fn thread_name_prefix(self, prefix: impl Into<String>) -> Self {
        self.with(|options| options.thread_name_prefix = Some(prefix.into()))
    }

    /// The threads' stack size in bytes. Default: std's.
    pub fn stack_size(self, bytes: usize) -> Self {
        self.with(|options| options.stack_size = Some(Some(bytes)))
    }

    /// Starts the threads itself, given a builder that has the name and stack size set. It is the
    /// place for per-thread set-up, such as priority or affinity.
    ///
    /// ```
    /// # use offhand_core::Executor;
    /// let builder = Executor::builder().thread_factory(|thread, body| {
    ///     thread.spawn(|| {
    ///         println!("set-up goes here");
    ///         body();
    ///     })
    /// });
    /// ```
    pub fn thread_factory(
        self,
        factory: impl Fn(thread::Builder, ThreadBody) -> io::Result<JoinHandle<()>> + Send + Sync + 'static,
    ) -> Self {
        Self { thread_factory: Some(Arc::new(factory)), ..self }
    }

    /// Carries context from caller to body. `capture` runs on the caller, at each call; the
    /// closure that it returns runs around the body (on a lightweight executor, around each poll).
    /// Of several decorators the last is outermost. For a thread-local there is [`carry`](crate::carry).
    ///
    /// ```
    /// # use offhand_core::{Executor, Task};
    /// let builder = Executor::builder().task_decorator(|| {
    ///     let called = std::time::Instant::now();
    ///     move |task: Task| {
    ///         println!("waited {:?}", called.elapsed());
    ///         task.run();
    ///     }
    /// });
    /// ```
    pub fn task_decorator<W>(mut self, capture: impl Fn() -> W + Send + Sync + 'static) -> Self
    where
        W: FnMut(Task<'_>) + Send + 'static,
    {
        self.decorators.push(crate::context::decorator(capture));
        self
    }

    /// Lets no more than `calls` attempts start in any window of `period`, in this process. Default: no limit.
    ///
    /// A call that waits for its turn holds no thread, and counts as queued. A retry counts as a start too.
    pub fn rate_limit(self, calls: u32, period: Duration) -> Self {
        self.with(|options| options.rate_limit = Some(Some(RateLimit { calls, period })))
    }

    /// Whether queued calls still run at exit and after [`Executor::shutdown`]. Default: yes.
    /// If not, they resolve as [`ShutDown`](crate::TaskErrorKind::ShutDown), and are reported.
    pub fn wait_for_tasks_on_shutdown(self, wait: bool) -> Self {
        self.with(|options| options.wait_for_tasks_on_shutdown = Some(wait))
    }

    /// How long an exit or signal drain waits for this executor. What is left then is reported by
    /// name. Default: as long as it takes.
    pub fn shutdown_timeout(self, timeout: Duration) -> Self {
        self.with(|options| options.shutdown_timeout = Some(Some(timeout)))
    }

    /// Whether to time calls, which gives running tasks an [age](crate::RunningTask::age).
    /// Default: no, as reading the clock costs about as much as the rest of a call.
    pub fn timing(self, timing: bool) -> Self {
        self.with(|options| options.timing = Some(timing))
    }

    /// Logs one warning for each task that runs longer than this. It turns timing on.
    pub fn warn_after(self, limit: Duration) -> Self {
        self.with(|options| options.warn_after = Some(Some(limit)))
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.options == Options::default() && self.thread_factory.is_none() && self.decorators.is_empty()
    }

    pub(crate) fn start(&self, name: &str, config: Config, handler: Handler, scope: Option<ScopeId>) -> Executor {
        process::install_hook();
        let reporter = Arc::new(Reporter { executor: name.into(), handler });
        let backend = BackendSpec { thread_factory: self.thread_factory.clone(), adapter: self.adapter.clone() };
        let spec = EngineSpec { config, reporter, decorators: self.decorators.clone(), scope };
        let engine = Engine::register(spec, |id, config| backend::new(id, config, backend));
        observe::introduce(&engine);
        engine.backend().prestart(&engine);
        Executor::new(engine)
    }
}

/// The settings that have been made on `builder`.
pub fn options_of(builder: &ExecutorBuilder) -> &Options {
    &builder.options
}

/// The settings that have been made on `builder`, for a settings file to override.
pub fn options_of_mut(builder: &mut ExecutorBuilder) -> &mut Options {
    &mut builder.options
}

impl fmt::Debug for ExecutorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExecutorBuilder").field("options", &self.options).finish_non_exhaustive()
    }
}
