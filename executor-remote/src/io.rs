//! The runtime that talks to brokers. No task runs on it, so no task can delay a heartbeat.

use std::sync::{LazyLock, mpsc};

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

const BLOCKING_THREADS: usize = 8;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| start("offhand-broker"));
/// Slow failure handlers must not use up the blocking threads of `RUNTIME`, which needs them for DNS to reconnect.
static REPORTS: LazyLock<Runtime> = LazyLock::new(|| start("offhand-report"));

fn start(name: &str) -> Runtime {
    Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(BLOCKING_THREADS)
        .thread_name(name)
        .enable_all()
        .build()
        .expect("the system refused a thread for remote tasks")
}

/// It has one worker thread.
pub fn runtime() -> &'static Runtime {
    &RUNTIME
}

/// Runs a failure handler, which may block for any time, on threads that nothing else needs.
pub(crate) fn spawn_report<T: Send + 'static>(report: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    REPORTS.spawn_blocking(report)
}

/// Unlike `block_on`, this may be called from another runtime's thread, and during `exit`.
pub fn wait_for<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, result) = mpsc::sync_channel(1);
    RUNTIME.spawn(async move { sender.send(work.await) });
    result.recv().expect("the runtime lives as long as the process")
}
