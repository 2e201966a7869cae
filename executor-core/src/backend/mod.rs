//! The kinds of executor. Each is a [`Backend`], which finds threads for an engine's calls.

mod adapter;
mod inline;
mod job;
mod launcher;
mod lightweight;
mod pool;
mod stand_in;
mod thread_per_task;
mod threads;

use std::sync::Arc;

pub(crate) use adapter::Adapter;
pub use job::Job;
use launcher::Launcher;
pub use threads::ThreadBody;
use threads::ThreadSpawner;
pub(crate) use threads::{ThreadFactory, detach_this_thread, join_threads_of_ended_executors};

use crate::config::{Config, Kind};
use crate::engine::Backend;
use crate::ids::ExecutorId;

/// The program's own code that a backend may use.
pub(crate) struct BackendSpec {
    pub(crate) thread_factory: Option<ThreadFactory>,
    /// It is present for `Kind::Adapter`.
    pub(crate) adapter: Option<Adapter>,
}

pub(crate) fn new(id: ExecutorId, config: &Config, spec: BackendSpec) -> Box<dyn Backend> {
    let threads = Arc::new(ThreadSpawner::new(id, config, spec.thread_factory));
    match config.kind {
        Kind::Pool => Box::new(pool::Pool::new(threads)),
        Kind::ThreadPerTask => Box::new(Launcher::new(thread_per_task::ThreadPerTask(threads.clone()), threads)),
        Kind::Inline => Box::new(Launcher::new(inline::Inline, threads)),
        Kind::Adapter => Box::new(Launcher::new(spec.adapter.expect("only `adapter()` sets this kind"), threads)),
        Kind::Lightweight => Box::new(lightweight::Lightweight::new(config, threads)),
    }
}
