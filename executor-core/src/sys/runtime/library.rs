//! The runtime behind the timers and sockets of bodies, and behind what they spawn.

use std::cell::Cell;
use std::io;
use std::sync::Mutex;
use std::time::Duration;

use once_cell::sync::OnceCell;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::sys::unwind::catch;
use crate::sys::{cores, fork, lock};

/// Bodies are polled on their executors' threads, so few are needed here. With only one, a spawned
/// future that blocks would stop the timers and sockets of every body.
const MIN_THREADS: usize = 2;
const MAX_THREADS: usize = 4;

static HANDLE: OnceCell<Handle> = OnceCell::new();
static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);

thread_local!(static IS_LIBRARY_THREAD: Cell<bool> = const { Cell::new(false) });

/// Whether this thread runs what a body passed to `tokio::spawn` or `spawn_blocking`.
pub(crate) fn is_library_thread() -> bool {
    IS_LIBRARY_THREAD.get()
}

/// Starts the runtime unless it runs already. After a failure, the next caller tries again.
pub(crate) fn start() -> io::Result<()> {
    handle().map(drop)
}

fn handle() -> io::Result<&'static Handle> {
    HANDLE.get_or_try_init(|| {
        fork::note_use();
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(cores().clamp(MIN_THREADS, MAX_THREADS)).thread_name("offhand-tokio").enable_all();
        builder.on_thread_start(|| IS_LIBRARY_THREAD.set(true));
        // tokio panics when it cannot start its first thread.
        let runtime = catch(|| builder.build()).map_err(|panic| io::Error::other(panic.message().to_owned()))??;
        Ok(lock(&RUNTIME).insert(runtime).handle().clone())
    })
}

/// Runs `code` with the library's runtime current, or without one if it cannot be started.
pub(crate) fn within<R>(code: impl FnOnce() -> R) -> R {
    // Entering would panic, and in a thread-local's destructor that aborts.
    if Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed()) {
        return code();
    }
    let _entered = handle().map(Handle::enter);
    code()
}

/// Waits for blocking work that has begun, such as a file's last write, and drops spawned futures.
/// No body can use tokio afterwards, so this is for the very end of the process.
pub(crate) fn shut_down(timeout: Duration) {
    let runtime = lock(&RUNTIME).take();
    if let Some(runtime) = runtime {
        runtime.shutdown_timeout(timeout);
    }
}

pub(super) fn id() -> Option<tokio::runtime::Id> {
    HANDLE.get().map(Handle::id)
}
