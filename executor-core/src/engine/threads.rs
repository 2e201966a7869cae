//! Starting threads, with or without the user's factory, and joining them at the end.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, ThreadId};

use super::{Blueprint, Engine, live};
use crate::ids::ExecutorId;
use crate::sys::unwind::catch;
use crate::sys::{lock, os, runtime};

/// All that a thread from a [factory](crate::ExecutorBuilder::thread_factory) has to run.
pub type ThreadBody = Box<dyn FnOnce() + Send>;

pub(crate) type ThreadFactory = Arc<dyn Fn(thread::Builder, ThreadBody) -> io::Result<JoinHandle<()>> + Send + Sync>;

struct Started {
    threads: Vec<(ExecutorId, JoinHandle<()>)>,
    /// The length at which to forget those that have finished.
    sweep_at: usize,
}

static STARTED: Mutex<Started> = Mutex::new(Started { threads: Vec::new(), sweep_at: 0 });

thread_local! {
    /// Set on the threads that we start. Unlike `thread::current`, it outlives the destructors.
    static OWN_ID: Cell<Option<ThreadId>> = const { Cell::new(None) };
}

pub(super) struct ThreadSource {
    owner: ExecutorId,
    prefix: Arc<str>,
    stack_size: Option<usize>,
    factory: Option<ThreadFactory>,
    last_number: AtomicU64,
}

impl ThreadSource {
    pub(super) fn new(owner: ExecutorId, blueprint: &Blueprint) -> Self {
        Self {
            owner,
            prefix: blueprint.config.thread_name_prefix.as_str().into(),
            stack_size: blueprint.config.stack_size,
            factory: blueprint.thread_factory.clone(),
            last_number: AtomicU64::new(0),
        }
    }

    fn spawn(&self, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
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
        let mut started = lock(&STARTED);
        if started.threads.len() >= started.sweep_at {
            started.threads.retain(|(_, thread)| !thread.is_finished());
            started.sweep_at = 2 * started.threads.len() + 16;
        }
        started.threads.push((self.owner, thread));
        Ok(())
    }
}

/// A thread that did not start, with what it was to be given.
pub(super) struct NoThread<T> {
    pub(super) cargo: T,
    pub(super) reason: String,
}

impl Engine {
    /// Starts a thread that runs `body(cargo)`. A factory may also claim success and never run
    /// the body; the cargo is then dropped, which must put things right.
    pub(super) fn spawn<T: Send + 'static>(&self, cargo: T, body: fn(T)) -> Result<(), NoThread<T>> {
        let ours = Arc::new(Mutex::new(Some(cargo)));
        let theirs = ours.clone();
        let take = |cargo: Arc<Mutex<Option<T>>>| lock(&cargo).take();
        let Err(error) = self.threads.spawn(move || take(theirs).map_or((), body)) else { return Ok(()) };
        self.outcomes.count_spawn_failure();
        take(ours)
            .map_or(Ok(()), |cargo| Err(NoThread { cargo, reason: format!("no thread could be started: {error}") }))
    }
}

/// Lets those threads finish their thread-local destructors.
pub(crate) fn join_threads_of_ended_executors() {
    // An executor leaves the list a moment after it has terminated.
    let has_ended = |owner| live::find(owner).is_none_or(|engine| engine.has_reached(super::Goal::Terminated));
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
