//! Starting threads, with or without the user's factory, and joining them at the end.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::{Duration, Instant};

use crate::config::Config;
use crate::engine::{self, State};
use crate::ids::ExecutorId;
use crate::sys::unwind::catch;
use crate::sys::{fork, lock, os, runtime};

/// After a failure, an executor that still has a thread waits this long before it tries again.
pub(super) const SPAWN_BACKOFF: Duration = Duration::from_millis(250);

/// All that a thread from a [factory](crate::ExecutorBuilder::thread_factory) has to run.
pub type ThreadBody = Box<dyn FnOnce() + Send>;

pub(crate) type ThreadFactory = Arc<dyn Fn(thread::Builder, ThreadBody) -> io::Result<JoinHandle<()>> + Send + Sync>;

/// What a new thread is to do.
pub(super) trait ThreadWork: Send + 'static {
    fn run(self);

    /// The factory reported success, and then its thread dropped the body without running it.
    fn abandon(self, reason: String);
}

/// A thread that did not start, with the work that it was to do.
pub(super) struct NoThread<W> {
    pub(super) work: W,
    pub(super) reason: String,
}

pub(super) struct ThreadSpawner {
    owner: ExecutorId,
    prefix: Arc<str>,
    stack_size: Option<usize>,
    factory: Option<ThreadFactory>,
    last_number: AtomicU64,
    failures: AtomicU64,
    last_failure: Mutex<Option<Instant>>,
}

/// The spawner and the thread share it. Whichever lets go last abandons work that nobody took.
struct PendingWork<W: ThreadWork> {
    work: Mutex<Option<W>>,
    spawner: Arc<ThreadSpawner>,
}

impl<W: ThreadWork> PendingWork<W> {
    fn take(&self) -> Option<W> {
        lock(&self.work).take()
    }
}

impl<W: ThreadWork> Drop for PendingWork<W> {
    fn drop(&mut self) {
        if let Some(work) = self.take() {
            self.spawner.note_failure();
            work.abandon("the thread factory's thread did not run its body".into());
        }
    }
}

impl ThreadSpawner {
    pub(super) fn new(owner: ExecutorId, config: &Config, factory: Option<ThreadFactory>) -> Self {
        Self {
            owner,
            prefix: config.thread_name_prefix.as_str().into(),
            stack_size: config.stack_size,
            factory,
            last_number: AtomicU64::new(0),
            failures: AtomicU64::new(0),
            last_failure: Mutex::new(None),
        }
    }

    pub(super) fn spawn<W: ThreadWork>(self: &Arc<Self>, work: W) -> Result<(), NoThread<W>> {
        let ours = Arc::new(PendingWork { work: Mutex::new(Some(work)), spawner: self.clone() });
        let theirs = ours.clone();
        let body = move || {
            let work = theirs.take();
            drop(theirs);
            work.into_iter().for_each(W::run);
        };
        let Err(error) = self.start_thread(body) else { return Ok(()) };
        self.note_failure();
        ours.take()
            .map_or(Ok(()), |work| Err(NoThread { work, reason: format!("no thread could be started: {error}") }))
    }

    pub(super) fn failures(&self) -> u64 {
        self.failures.load(Relaxed)
    }

    pub(super) fn has_just_failed(&self) -> bool {
        self.failures() > 0 && lock(&self.last_failure).is_some_and(|failed| failed.elapsed() < SPAWN_BACKOFF)
    }

    fn note_failure(&self) {
        *lock(&self.last_failure) = Some(Instant::now());
        self.failures.fetch_add(1, Relaxed);
    }

    fn start_thread(&self, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
        fork::note_use();
        // A thread keeps the runtime that it starts with, so without one its bodies would fail for good.
        runtime::start()?;
        let (prefix, number) = (self.prefix.clone(), self.last_number.fetch_add(1, Relaxed) + 1);
        let name = format!("{prefix}{number}");
        let mut builder = thread::Builder::new().name(name.clone());
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        let body = move || {
            OWN_ID.set(Some(thread::current().id()));
            if thread::current().name() == Some(&name) {
                os::keep_thread_number_visible(&prefix, number);
            }
            runtime::within(body);
        };
        let thread = match &self.factory {
            None => builder.spawn(body)?,
            Some(factory) => catch(|| factory(builder, Box::new(body)))
                .map_err(|panic| io::Error::other(format!("the thread factory panicked: {}", panic.message())))??,
        };
        lock(&STARTED).add(self.owner, thread);
        Ok(())
    }
}

/// The threads that the exit has to join.
struct Started {
    threads: Vec<(ExecutorId, JoinHandle<()>)>,
    /// The length at which to forget those that have finished.
    sweep_at: usize,
}

static STARTED: Mutex<Started> = Mutex::new(Started { threads: Vec::new(), sweep_at: 0 });

thread_local! {
    /// It is set on the threads that we start. Unlike `thread::current`, it outlives the destructors.
    static OWN_ID: Cell<Option<ThreadId>> = const { Cell::new(None) };
}

impl Started {
    fn add(&mut self, owner: ExecutorId, thread: JoinHandle<()>) {
        if self.threads.len() >= self.sweep_at {
            self.threads.retain(|(_, thread)| !thread.is_finished());
            self.sweep_at = 2 * self.threads.len() + 16;
        }
        self.threads.push((owner, thread));
    }
}

/// Lets those threads finish their thread-local destructors.
pub(crate) fn join_threads_of_ended_executors() {
    // An executor leaves the list a moment after it has terminated.
    let has_ended = |owner| engine::find(owner).is_none_or(|engine| engine.read(State::is_terminated));
    let ended: Vec<_> = lock(&STARTED).threads.extract_if(.., |(owner, _)| has_ended(*owner)).collect();
    for (_, thread) in ended {
        // Only the user's factory can have made it panic, and the panic hook has said so.
        drop(thread.join());
    }
}

/// For a thread that waits for the exit drain, which therefore must not join it.
pub(crate) fn detach_this_thread() {
    lock(&STARTED).threads.retain(|(_, thread)| Some(thread.thread().id()) != OWN_ID.get());
}
